import pandas as pd

from gatit.synthetic import write_cohort


def test_a_seed_fixes_the_cohort(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        write_cohort(tmp_path / name, records=30, seed=seed)
    first, again, other = ((tmp_path / name / "records.csv").read_text() for name in "abc")
    assert first == again != other


def test_labels_are_in_the_graph_and_move_the_vital_signs(tmp_path):
    write_cohort(tmp_path)
    records = pd.read_csv(tmp_path / "records.csv")
    entities, triples = (pd.read_csv(tmp_path / "graph" / f"{name}.csv") for name in ("entities", "triples"))
    assert set(records.labels.str.split(";").explode()) <= set(triples["head"]) <= set(entities.id)
    assert set(triples["tail"]) <= set(entities.id)
    temperature = records.groupby("labels").temperature_c.mean()
    assert temperature["J18"] > temperature["J20"] + 1.5
