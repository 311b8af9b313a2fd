from collections import Counter

import numpy as np

from gatit.features.labels import collect_labels
from gatit.knowledge.graph import Graph


def graph_of(*entities):
    ids, names, types, aliases = map(list, zip(*entities, strict=True))
    return Graph(ids, names, types, aliases, [], np.zeros((0, 3), np.int32))


GRAPH = graph_of(
    ("symptom:fever", "Fever", "symptom", []),
    ("E11.9", "Type 2 diabetes", "diagnosis", ["T2DM", "sugar"]),
    ("R50", "Fever", "diagnosis", []),
    ("34.51", "one", "diagnosis", []),
    ("345.1", "another", "diagnosis", []),
)


def test_a_label_finds_its_node_by_id_name_or_alias():
    assert {GRAPH.find(label) for label in ["e11.9", "E119", "E11.9", "type 2  Diabetes", "t2dm"]} == {1}
    assert GRAPH.find("fever") == 2
    assert GRAPH.find("3451") is None
    assert GRAPH.find("E1.19") is None


def test_spellings_of_one_code_are_one_label_spelt_as_most_records_do():
    labels = collect_labels(GRAPH, Counter({"E119": 3, "e11.9": 1, "E11.9": 2}), False, True)
    assert (labels.spellings, labels.counts.tolist()) == (["E119"], [6])
    assert labels.indexes(["E11.9", "e119"]).tolist() == [0]


def test_labels_that_only_look_alike_or_share_a_node_stay_apart():
    spellings = ["0117", "117", "345.10", "345.1", "34.510", "T2DM", "sugar"]
    labels = collect_labels(GRAPH, Counter(spellings), False, True)
    assert sorted(labels.spellings) == sorted(spellings)
    assert len(set(labels.indexes(spellings))) == len(spellings)
    assert labels.indexes(["never seen"])[0] >= len(labels)
