"""Short paths through the graph, in words: wheezing → symptom of → asthma."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from gatit.knowledge.graph import IS_A, Graph
from gatit.knowledge.subgraphs import both_ways


class GraphPaths:
    def __init__(self, graph: Graph) -> None:
        source, relation, target = both_ways(graph)
        self._links = sparse.csr_array((relation + 1, (source, target)), shape=(len(graph), len(graph)))
        self._degrees = np.diff(self._links.indptr)
        self._names = graph.names
        self._wordings = [name.replace("_", " ") for name in graph.relations] + list(map(_reversed, graph.relations))

    def between(self, start: int, end: int) -> list[str]:
        """Entities and relations in turn, over at most two links and avoiding hubs. Empty if there is no such path."""
        words = [self._names[start]]
        if start == end:
            return words
        stops = [end]
        if end not in self._neighbours(start):
            shared = np.intersect1d(self._neighbours(start), self._neighbours(end), assume_unique=True)
            if not len(shared):
                return []
            stops.insert(0, shared[self._degrees[shared].argmin()])
        for here, there in zip([start, *stops], stops, strict=False):
            words += [self._wordings[self._links[here, there] - 1], self._names[there]]
        return words

    def _neighbours(self, node: int) -> np.ndarray:
        return self._links.indices[self._links.indptr[node] : self._links.indptr[node + 1]]


@lru_cache(maxsize=1)
def paths_of(graph: Graph) -> GraphPaths:
    return GraphPaths(graph)


def _reversed(relation: str) -> str:
    if relation == IS_A:
        return "includes"
    words = relation.replace("_", " ")
    return f"{words.removeprefix('has ')} of" if words.startswith("has ") else f"{words} (reversed)"
