import json
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import gatit
from gatit.cli import main
from gatit.inference import evaluation
from gatit.inference.report import render_report
from gatit.inference.slices import slice_records
from gatit.learning.metrics import Outcomes, Ranking, compute_metrics
from gatit.records.reading import read_records
from gatit.storage import registry
from gatit.storage.store import mlflow_client, tracking_uri
from gatit.storage.tracking import TrackedRun
from gatit.synthetic import write_cohort

MARKER = "Zyxquandorf"


@pytest.fixture(scope="module")
def predictor(model_folder):
    return gatit.load(model_folder)


@pytest.fixture(scope="module")
def registered(model_folder):
    registry.register(model_folder, "evaluated", TrackedRun("evaluated", "run", {}, {}).send(), 0.5, "data")
    return registry.find_version("models:/evaluated@champion")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    write_cohort(folder, records=80, seed=9)
    table = pd.read_csv(folder / "records.csv", dtype=str, keep_default_na=False)
    table["id"] += MARKER
    table["text"] += f" Seen by {MARKER}."
    table["ward"] = ["<b>east</b>"] * 40 + ["West", "west"] * 10 + ["north"] * 17 + [MARKER] * 3
    table.loc[0, ["text", "chief_complaint"]] = ""
    table.loc[1, "labels"] = ""
    table.loc[2, "labels"] = MARKER
    table.to_csv(folder / "records.csv", index=False)
    return folder / "records.csv"


@pytest.fixture
def records(predictor, file):
    return list(read_records(file, predictor.settings.data, labelled=True))


def test_the_command_scores_what_predict_gives_and_logs_a_private_report(predictor, registered, file, tmp_path):
    main(["evaluate", "models:/evaluated@champion", str(file), "--out", str(tmp_path), "--slice", "Ward"])
    metrics, report = json.loads((tmp_path / "metrics.json").read_text()), (tmp_path / "report.html").read_text()

    table = pd.read_csv(file, dtype=str).dropna(subset="labels")
    truth = table.pop("labels").str.split(";").tolist()
    chosen = [[d["label"] for d in result.get("diagnoses", []) if d["selected"]] for result in predictor.predict(table)]
    binary = MultiLabelBinarizer().fit(truth + chosen).transform
    assert metrics["micro_f1"] == pytest.approx(f1_score(binary(truth), binary(chosen), average="micro"))
    assert metrics["intervals"]["micro_f1"][0] < metrics["micro_f1"] < metrics["intervals"]["micro_f1"][1]
    assert (metrics["records"], metrics["unscored_records"], metrics["unlabelled_records"]) == (79, 1, 1)
    sizes = {each["value"]: each["records"] for each in metrics["slices"]["Ward"]}
    assert sizes == {"<b>east</b>": 39, "West": 20, "(all other values)": 20}

    assert MARKER not in report + json.dumps(metrics)
    assert "&lt;b&gt;east" in report and "J45 Asthma" in report
    assert not any(sign in report for sign in ("<b>", "<script", "://", "src=", "href="))
    with mlflow_client() as client:
        (run,) = client.search_runs([client.get_run(registered.run_id).info.experiment_id], "metrics.micro_f1 > 0")
        assert {each.path for each in client.list_artifacts(run.info.run_id)} == {"metrics.json", "report.html"}


def test_the_registered_model_loads_through_pyfunc(predictor, registered, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    table = pd.DataFrame([{"id": "a", "text": "Reports wheezing.", "pulse": 99}, {"id": "b", "text": ""}])
    model = mlflow.pyfunc.load_model("models:/evaluated@champion")
    assert model.predict(table) == model.predict(table.to_dict("records")) == predictor.predict(table)


@pytest.mark.parametrize(("column", "words"), [("Chief Complaint", "cannot be sliced"), ("site", "no column 'site'")])
def test_refuses_a_slice_by_text_or_by_a_missing_column(model_folder, file, tmp_path, column, words):
    with pytest.raises(SystemExit, match=words):
        main(["evaluate", str(model_folder), str(file), "--out", str(tmp_path), "--slice", column])
    assert not any(tmp_path.iterdir())


def test_chunks_and_dropped_ranks_change_no_figure(predictor, records, monkeypatch):
    monkeypatch.setattr(evaluation, "_RECORDS_AT_ONCE", 7)
    monkeypatch.setattr(evaluation, "_RANKS_KEPT", 8)
    found = evaluation.evaluate(predictor, records[2:]).metrics
    whole = compute_metrics(predictor.rank(records[2:]), predictor.labels.counts)
    names = [name for name in whole if not name.endswith(("_50", "average_precision"))]
    assert [found[name] for name in names] == pytest.approx([whole[name] for name in names], abs=1e-3)


def test_one_patients_many_visits_do_not_narrow_the_intervals(predictor, records):
    once = [replace(record, patient_id=record.id) for record in records]
    intervals = [evaluation.evaluate(predictor, each).intervals["micro_f1"] for each in (once, once * 4)]
    assert intervals[0] == pytest.approx(intervals[1])


def test_single_labels_get_a_confusion_matrix(predictor, records, monkeypatch):
    scored = evaluation.evaluate(predictor, records)
    assert "Confusion matrix" not in render_report(predictor, scored)
    monkeypatch.setattr(predictor, "single_label", True)
    assert "Confusion matrix" in render_report(predictor, scored)


values = st.sampled_from(["a", "A", "b", "", "1", "10"]) | st.integers(0, 99).map(str)


@given(st.lists(st.tuples(values, st.integers(1, 14), st.booleans()), min_size=1, max_size=25))
def test_no_slice_nor_what_is_left_over_has_fewer_than_eleven_patients(groups):
    rows = [
        (value, at * 20 + place * varied) for at, (value, size, varied) in enumerate(groups) for place in range(size)
    ]
    column, patients = zip(*rows, strict=True)
    ones = np.ones((len(rows), 1), int)
    outcomes = Outcomes(Ranking(ones, ones, ones > 0, list(ones)), np.array([5, 5]))
    slices = slice_records(outcomes, column, np.array(patients))
    assert all(each.records >= 11 for each in slices)
    assert sum(each.records for each in slices) == (len(rows) if len(set(patients)) >= 11 else 0)
