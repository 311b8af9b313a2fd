import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gatit.errors import GatitError
from gatit.knowledge.loading import load_graph

TRIPLES = "head,relation,tail\nE11.9,is_a,E11\nE11.9,has_symptom,thirst\nE11.9,has_treatment,metformin\n"


def graph_of(folder, encoding=None, **files):
    for stem, text in files.items():
        (folder / f"{stem}.csv").write_text(text, encoding=encoding or "utf-8")
    return load_graph(str(folder), encoding)


def named_triples(graph):
    return [(graph.ids[head], graph.relations[relation], graph.ids[tail]) for head, relation, tail in graph.triples]


def test_without_entities_an_id_is_its_name_and_relations_give_types(tmp_path):
    graph = graph_of(tmp_path, triples=TRIPLES + "0117,causes,117\n")
    assert graph.names == graph.ids == ["E11.9", "E11", "thirst", "metformin", "0117", "117"]
    assert graph.types == ["diagnosis", "hierarchy", "symptom", "treatment", "other", "other"]


def test_a_messy_graph_reads_as_the_clean_one(tmp_path):
    clean = graph_of(tmp_path, triples=TRIPLES)
    messy = "My graph\n\nTail;Head;Relation;Source\nE11; E11.9;Is A;x\n;;;\nthirst;E11.9;hasSymptom;\n"
    messy += "metformin;E11.9;HAS-TREATMENT;\nE11;E11.9;is_a;y\n"
    assert graph_of(tmp_path, triples=messy).fingerprint == clean.fingerprint


def test_entities_give_names_types_and_aliases(tmp_path):
    entities = (
        'ID,Name,Type,Aliases\nE11.9,"Diabetes, type 2",Disease,T2DM; NIDDM\nE11.9,糖尿病,,\nI10,Hypertension,,\n'
    )
    graph = graph_of(tmp_path, "gb18030", triples=TRIPLES, entities=entities)
    assert (graph.names[0], graph.types[0]) == ("Diabetes, type 2", "diagnosis")
    assert graph.aliases[0] == ["T2DM", "NIDDM", "糖尿病"]
    assert {graph.find(label) for label in ("e11.9", "E119", "E11.9", "t2dm")} == {0}
    assert "I10" in graph.ids
    with pytest.raises(GatitError, match=r"data\.graph_encoding"):
        load_graph(str(tmp_path))


def test_parquet_with_numeric_ids_and_lists(tmp_path):
    pq.write_table(
        pa.table({"id": [1, 2], "name": ["Flu", "Fever"], "aliases": [["grippe"], None]}), tmp_path / "entities.parquet"
    )
    graph = graph_of(tmp_path, triples="head,relation,tail\n1,has_symptom,2\n")
    assert (graph.names, graph.aliases) == (["Flu", "Fever"], [["grippe"], []])
    assert named_triples(graph) == [("1", "has_symptom", "2")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "neither icd10cm nor a folder"),
        ({"triples": "a,is_a,b\nb,is_a,c\n"}, "no 'head'"),
        ({"triples": TRIPLES + "I10,is_a,\n"}, "row 5: 'tail'"),
        ({"triples": "head,relation,tail\n"}, "no rows"),
        ({"triples": TRIPLES, "entities": ""}, "no rows"),
    ],
)
def test_a_bad_graph_is_refused(tmp_path, files, cause):
    with pytest.raises(GatitError, match=cause):
        graph_of(tmp_path, **files)


def test_icd10cm_is_one_tree_of_dotted_codes():
    graph = load_graph("icd10cm")
    node, path = graph.find("s060x0a"), []
    while node >= 0:
        path.append(graph.ids[node])
        node = graph.parents[node]
    assert path == ["S06.0X0A", "S06.0X0", "S06.0X", "S06.0", "S06", "block:S00-S09", "chapter:19"]
    assert graph.names[graph.find("J189")] == "Pneumonia, unspecified organism"
    assert graph.ids[graph.find("high blood pressure")] == "I10"
    assert graph.names[graph.find("W19.XXXA")] == "Unspecified fall, initial encounter"
    assert len(set(graph.ids)) == len(graph) == len(graph.triples) + 22
