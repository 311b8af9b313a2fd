"""Text subgraphs and disease subgraphs, cut from the graph for many records at once."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from gatit.arrays import best_of_each, locate, owners, places, starts
from gatit.knowledge.dgl_import import dgl
from gatit.knowledge.graph import Graph
from gatit.knowledge.negation import STATUSES

NEIGHBOUR = len(STATUSES)
"""The status of a node that the note does not mention."""
_REACH = 64  # neighbours followed from one finding, so that a hub costs no more than any other node


@dataclass
class Mentions:
    """The distinct findings of some records, sorted by record and node."""

    record: np.ndarray
    node: np.ndarray
    status: np.ndarray
    records: int


@dataclass
class Subgraphs:
    """One subgraph per record, without its context node."""

    sizes: np.ndarray
    nodes: np.ndarray
    statuses: np.ndarray
    edge_counts: np.ndarray
    edges: np.ndarray
    """[edges, 3]: head, relation, tail; the ends are places in the record's own nodes."""


def links(graph: Graph) -> np.ndarray:
    """The triples with at most one between two nodes, and none from a node to itself."""
    head, _, tail = graph.triples.astype(np.int64).T
    first = np.unique(np.minimum(head, tail) * len(graph) + np.maximum(head, tail), return_index=True)[1]
    return graph.triples[first[head[first] != tail[first]]].astype(np.int64)


def both_ways(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Source, relation and target of every link and its reverse, whose relation is offset by their number."""
    head, relation, tail = links(graph).T
    return np.r_[head, tail], np.r_[relation, relation + len(graph.relations)], np.r_[tail, head]


def disease_subgraphs(graph: Graph, nodes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """[nodes, size] neighbours, padded with -1, and the relations to them: the parent first, hubs last."""
    source, relation, target = both_ways(graph)
    degree = np.bincount(source, minlength=len(graph))
    # Children would crowd out the symptoms, having few links of their own.
    score = (graph.parents[source] == target) + 1 / degree[target] - (graph.parents[target] == source)
    kept = best_of_each(source, score, size)
    neighbours, relations = np.full((2, len(graph), size), -1, np.int32)
    at = source[kept], places(np.bincount(source[kept]))
    neighbours[at], relations[at] = target[kept], relation[kept]
    return neighbours[nodes], relations[nodes]


class SubgraphCutter:
    """Keeps the findings, then the neighbours that most findings share, hubs last."""

    def __init__(self, graph: Graph, preference: np.ndarray, max_nodes: int) -> None:
        """`preference` is in [0, 1] per node, and decides between neighbours that as many findings share."""
        self._room = max_nodes - 1
        head, self._relations, tail = links(graph).T
        source, target = np.r_[head, tail], np.r_[tail, head]
        degree = np.bincount(source, minlength=len(graph))
        self._tiebreak = (preference + 0.01 / (1 + degree)) / 2
        kept = best_of_each(source, self._tiebreak[target], _REACH)
        self._reach = sparse.csr_array((np.ones(len(kept)), (source[kept], target[kept])), shape=(len(graph),) * 2)
        # Each link is stored at its end with fewer links, so that cutting never walks a hub's edges.
        self._turned = degree[head] > degree[tail]
        ends = np.where(self._turned, [tail, head], [head, tail])
        self._graph = dgl.graph(tuple(torch.from_numpy(ends)), num_nodes=len(graph))

    def cut(self, mentions: Mentions) -> Subgraphs:
        total = len(self._tiebreak)
        found = sparse.csr_array(
            (np.where(mentions.status == 0, 1.0, 0.5), (mentions.record, mentions.node)), (mentions.records, total)
        )
        shared = (found @ self._reach).sorted_indices().tocoo()
        new = ~locate(mentions.record * total + mentions.node, shared.row.astype(np.int64) * total + shared.col)[1]
        record, node = np.r_[mentions.record, shared.row[new]], np.r_[mentions.node, shared.col[new]]
        status = np.r_[mentions.status, np.full(new.sum(), NEIGHBOUR)]
        score = np.r_[1e6 - mentions.status, 2 * shared.data[new]] + self._tiebreak[node]
        kept = best_of_each(record, score, self._room)
        sizes = np.bincount(record[kept], minlength=mentions.records)
        return Subgraphs(sizes, node[kept], status[kept], *self._edges_within(sizes, node[kept]))

    def _edges_within(self, sizes: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, record, seeds = len(self._tiebreak), owners(sizes), torch.from_numpy(nodes)
        _, far_node, edge = (part.numpy() for part in self._graph.out_edges(seeds, form="all"))
        near = owners(self._graph.out_degrees(seeds).numpy())
        keys = record * total + nodes
        order = np.argsort(keys)
        at, inside = locate(keys[order], record[near] * total + far_node)
        near, far, edge = near[inside], order[at[inside]], edge[inside]
        head, tail = np.where(self._turned[edge], [far, near], [near, far]) - starts(sizes)[record[near]]
        return np.bincount(record[near], minlength=len(sizes)), np.stack([head, self._relations[edge], tail], 1)
