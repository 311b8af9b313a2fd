import numpy as np
import pytest

from gatit.knowledge.graph import Graph
from gatit.knowledge.subgraphs import NEIGHBOUR, Mentions, SubgraphCutter, disease_subgraphs, links
from gatit.knowledge.transr import train_transr


def graph_of(size, triples):
    names = [str(node) for node in range(size)]
    triples = np.unique(np.array(triples, np.int32), axis=0)
    return Graph(names, names, ["diagnosis"] * size, [[]] * size, ["is_a", "has_symptom"], triples)


@pytest.mark.parametrize("seed", range(10))
def test_a_subgraph_holds_the_findings_their_neighbours_and_every_link_between_them(seed):
    rng = np.random.default_rng(seed)
    graph = graph_of(30, rng.integers(0, [30, 2, 30], (70, 3)))
    record, node = np.nonzero(rng.random((4, 30)) < [[0.1], [0], [0.5], [0.05]])
    cut = SubgraphCutter(graph, np.zeros(30), 10).cut(Mentions(record, node, node % 2, 4))
    parts = np.split(np.c_[cut.nodes, cut.statuses], np.cumsum(cut.sizes)[:-1])
    for row, (part, edges) in enumerate(zip(parts, np.split(cut.edges, np.cumsum(cut.edge_counts)[:-1]), strict=True)):
        found, nodes = set(node[record == row]), part[:, 0]
        near = {end for head, _, tail in graph.triples if {head, tail} & found for end in (head, tail)} | found
        assert len(set(nodes)) == len(nodes) == min(9, len(near)) and set(nodes) <= near
        assert (part[:, 1] != NEIGHBOUR).sum() == min(9, len(found))
        induced = {tuple(link) for link in links(graph) if link[0] in nodes and link[2] in nodes}
        assert sorted((nodes[head], relation, nodes[tail]) for head, relation, tail in edges) == sorted(induced)


def test_shared_neighbours_come_first_and_hubs_last():
    hub = [(4, 1, other) for other in range(5, 9)]
    graph = graph_of(9, [(2, 1, 0), (2, 1, 1), (3, 1, 0), (4, 1, 0), *hub])
    cut = SubgraphCutter(graph, np.zeros(9), 6).cut(Mentions(np.zeros(2, int), np.arange(2), np.zeros(2, int), 1))
    assert cut.nodes[2:].tolist() == [2, 3, 4]


def test_a_disease_keeps_its_parent_then_its_symptoms_then_its_children():
    neighbours, relations = disease_subgraphs(graph_of(5, [(0, 0, 3), (0, 1, 2), (1, 0, 0)]), np.array([0, 4]), 4)
    assert neighbours.tolist() == [[3, 2, 1, -1], [-1] * 4]
    assert relations[0].tolist() == [0, 1, 2, -1]


def test_transr_puts_diagnoses_with_the_same_symptoms_together():
    triples = [(disease, 1, 20 + 5 * (disease % 2) + symptom) for disease in range(20) for symptom in range(5)]
    vectors = train_transr(graph_of(30, triples), width=16, epochs=40)
    assert (vectors[2:20:2] @ vectors[0]).mean() > (vectors[1:20:2] @ vectors[0]).mean() + 0.2
