import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import gatit
from gatit.knowledge.graph import Graph
from tests.training import probabilities, train_locally, write_records

NOTE = "Reports wheezing and chest tightness."


@pytest.fixture(scope="module")
def predictor(model_folder):
    return gatit.load(model_folder)


@pytest.fixture
def copied(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "moved")


def test_negating_a_finding_lowers_its_diagnosis(predictor):
    reported, denied = (probabilities(predictor, f"Has a cough. {verb} wheezing.") for verb in ("Reports", "Denies"))
    assert denied["J45"] < reported["J45"] / 2


def test_the_graph_changes_the_prediction(predictor, copied):
    graph = Graph.load(copied)
    graph.triples[:, 2] = graph.triples[::-1, 2].copy()
    graph.save(copied)
    assert probabilities(gatit.load(copied), NOTE)["J45"] < probabilities(predictor, NOTE)["J45"]


def test_empty_and_unusable_records_get_errors_in_their_places(predictor):
    results = predictor.predict(["", {"id": "007", "text": NOTE}, " \u200b\n", 5, "Diagnosis: asthma"])
    assert [result["id"] for result in results] == ["1", "007", "3", "4", "5"]
    assert ["error" in result for result in results] == [True, False, True, True, True]
    assert predictor.predict([]) == []


def test_a_note_a_dict_and_a_data_frame_are_the_same_record(predictor):
    frame = pd.DataFrame({"text": [NOTE], "pulse": [float("nan")]})
    assert predictor.predict(NOTE) == predictor.predict([{"text": NOTE}]) == predictor.predict(frame)
    assert predictor.predict(frame["text"]) == predictor.predict(NOTE)


def test_top_k_never_cuts_a_selected_label(predictor):
    diagnoses = predictor.predict(f"{NOTE} Reports dysuria, pelvic pain and urinary frequency.", top_k=1)[0][
        "diagnoses"
    ]
    assert {found["label"] for found in diagnoses if found["selected"]} == {"J45", "N30"}


def test_evidence_counts_wherever_it_stands_and_an_overlong_note_is_flagged(predictor):
    def note(before):
        return "walks " * before + "Reports urinary frequency and pelvic pain. " + "walks " * (480 - before)

    silent = probabilities(predictor, "walks " * 480)["N30"]
    assert all(probabilities(predictor, note(before))["N30"] > 3 * silent for before in range(230, 256, 3))
    assert probabilities(predictor, note(3000))["N30"] > 3 * probabilities(predictor, "walks " * 3000)["N30"]
    within, beyond = predictor.predict(["walks " * 4000, "walks " * 4200])
    assert not within["warnings"] and "4,096 tokens" in beyond["warnings"][0]


def test_a_moved_folder_predicts_the_same_with_no_cache_network_or_ray(predictor, copied, tmp_path):
    code = f"import gatit, json, sys; print(json.dumps(gatit.load('.').predict({NOTE!r}))); "
    code += "assert 'ray' not in sys.modules"
    offline = os.environ | {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    assert json.loads(
        subprocess.check_output([sys.executable, "-c", code], cwd=copied, env=offline)
    ) == predictor.predict(NOTE)
    assert {file.suffix for file in copied.iterdir()} == {".json", ".safetensors"}


def test_a_damaged_or_newer_folder_is_refused(copied):
    (copied / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(gatit.GatitError, match="damaged: weights"):
        gatit.load(copied)
    (copied / "model.json").write_text('{"format": 99}')
    with pytest.raises(gatit.GatitError, match="newer gatit"):
        gatit.load(copied)


def test_an_odd_graph_and_a_last_batch_of_one_note_without_findings_train(tmp_path):
    rows = [(f"cough day {day}", ["a"]) for day in range(8)] + [(f"rash day {day}", ["lonely"]) for day in range(8)]
    settings = write_records(tmp_path / "data", [*rows, ("zzz " * 20, ["no node"])], [*rows, ("cough", ["new"])])
    (tmp_path / "graph").mkdir()
    triples = ["head,relation,tail", "a,has_symptom,cough", "a,has_symptom,cough", "a,is_a,b", "b,is_a,a", "b,is_a,b"]
    (tmp_path / "graph/triples.csv").write_text("\n".join(triples))
    (tmp_path / "graph/entities.csv").write_text(
        "id,name,type\na,a,diagnosis\nb,b,diagnosis\nlonely,lonely,diagnosis\ncough,cough,symptom"
    )
    predictor = gatit.load(train_locally(settings.updated({"graph": str(tmp_path / "graph")}), tmp_path))
    assert predictor.single_label and predictor.validation["recall"] == pytest.approx(16 / 17)
    chances = probabilities(predictor, "zzz")
    assert chances.keys() == {"a", "lonely", "no node"} and sum(chances.values()) == pytest.approx(1)


@pytest.mark.parametrize("kind", ["gatit", "dkec"])
def test_chinese_notes_train_without_a_graph(kind, tmp_path):
    rows = [(f"{text}{day}天", [label]) for day in range(12) for text, label in [("咳嗽", "肺炎"), ("腹泻", "肠炎")]]
    predictor = gatit.load(
        train_locally(write_records(tmp_path / "data", rows).updated({"model.kind": kind}), tmp_path)
    )
    result = predictor.predict("腹泻，不排除肠炎")[0]
    assert {found["label"] for found in result["diagnoses"]} == {"肺炎", "肠炎"}
    assert [(found["name"], found["status"]) for found in result["findings"]] == [("肠炎", "uncertain")]


def test_a_diagnosis_unseen_in_training_is_predicted_from_its_name(tmp_path):
    sites = ["liver", "kidney", "lung", "spleen", "colon", "bladder", "stomach", "brain"]
    kinds = ["abscess", "cyst", "ulcer", "injury", "polyp", "infarct", "fistula", "stone"]
    names = {f"X{i}{j}": f"{kind} of {site}" for i, site in enumerate(sites) for j, kind in enumerate(kinds)}
    (tmp_path / "graph").mkdir()
    entities = [f"{code},{name},diagnosis" for code, name in names.items()] + ["X00.1,big abscess of liver,diagnosis"]
    (tmp_path / "graph/entities.csv").write_text("\n".join(["id,name,type", "all,all,hierarchy", *entities]))
    triples = [f"{code},is_a,all" for code in names] + ["X00.1,is_a,X00"]
    (tmp_path / "graph/triples.csv").write_text("\n".join(["head,relation,tail", *triples]))
    rows = [(f"The scan shows {name}.", [code]) for code, name in names.items()]
    settings = write_records(tmp_path / "data", rows[:-4], rows[-12:-1]).updated({"graph": str(tmp_path / "graph")})
    predictor = gatit.load(train_locally(settings, tmp_path))
    assert predictor.predict("A stone in the brain.")[0]["diagnoses"][0]["label"] == "X77"
    assert "X00.1" not in predictor.labels.spellings
