from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gatit
from benchmarks.evidence import measure
from gatit.inference.graph_paths import GraphPaths
from gatit.inference.proposals import NoteWords
from gatit.knowledge.graph import Graph
from gatit.records.reading import read_records
from gatit.serving.schema import Result
from tests.training import tiny_settings, train_locally

ASTHMA = {"chief_complaint": "wheezing", "text": "Lives alone. Reports wheezing and cough. Denies chills."}


@pytest.fixture(scope="module")
def predictor(model_folder):
    return gatit.load(model_folder)


def diagnosis(predictor, record, label, evidence=True):
    (result,) = predictor.predict([record], top_k=20, evidence=evidence)
    Result.model_validate(result)
    return next(each for each in result["diagnoses"] if each["label"] == label)


def test_a_finding_comes_with_all_its_mentions_its_path_and_the_models_own_figure(predictor):
    top = diagnosis(predictor, ASTHMA, "J45")["evidence"][0]
    assert [ASTHMA[span["field"]][span["start"] : span["end"]] for span in top["spans"]] == ["wheezing"] * 2
    assert (top["status"], top["path"]) == ("present", ["wheezing", "symptom of", "Asthma"])
    without = {"text": ASTHMA["text"].replace("wheezing", " " * 8)}
    assert top["probability_without"] == pytest.approx(diagnosis(predictor, without, "J45")["probability"], abs=0.01)


def test_an_absent_finding_is_shown_as_absent(predictor):
    (result,) = predictor.predict([{"text": "Reports cough. Denies wheezing."}], top_k=20, evidence=True)
    found = [item for each in result["diagnoses"] for item in each["evidence"] if item["kind"] == "finding"]
    assert {item["status"] for item in found if item["name"] == "wheezing"} == {"absent"}


@pytest.mark.parametrize(
    ("record", "stated"),
    [({"numbers": {"sbp": 195}}, []), ({"text": "SBP 195."}, ["195"]), ({"text": "SBP 190.", "sbp": 195}, ["190"])],
)
def test_a_measurement_is_taken_out_wherever_it_is_given(predictor, record, stated):
    record = {"chief_complaint": "headache and dizziness", **record}
    (item,) = [item for item in diagnosis(predictor, record, "I10")["evidence"] if item["kind"] == "measurement"]
    assert (item["name"], item["value"], item["weight"] > 0) == ("systolic_bp", 195, True)
    assert [record["text"][span["start"] : span["end"]] for span in item["spans"]] == stated


def test_a_section_that_is_left_out_is_never_evidence(predictor):
    text = "Diagnosis: asthma with wheezing\nHistory: cough for three days."
    spans = [span for item in diagnosis(predictor, {"text": text}, "J45")["evidence"] for span in item["spans"]]
    assert spans and all(span["start"] >= text.index("History") for span in spans)


def test_top_evidence_matters_more_than_random_spans(predictor, cohort):
    records = list(read_records(cohort / "records.csv", predictor.settings.data, labelled=False))[:8]
    # In a note of twenty words, a random span is often the evidence itself.
    figures = measure(predictor, [replace(one, text=one.text + " Lives alone." * 20) for one in records])
    assert figures["mean_drop_top_evidence"] > 2 * figures["mean_absolute_change_random_spans"]


def test_a_model_without_a_graph_gives_words_and_no_paths(cohort, tmp_path):
    predictor = gatit.load(train_locally(tiny_settings(cohort, model__kind="text", training__epochs=2), tmp_path))
    evidence = diagnosis(predictor, ASTHMA, "J45")["evidence"]
    assert any("wheezing" in item["name"] for item in evidence)
    assert not any(item.get("path") for item in evidence)


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["cough", "No ", " ", ".", "\n", "咳嗽", "😀", "CC: ", "HR 110", "ﬁ", "½"]), min_size=1)
)
def test_spans_lie_in_the_note_and_weights_are_in_order(predictor, pieces):
    text = "".join(pieces)
    (result,) = predictor.predict([text], top_k=2, evidence=True)
    for each in result.get("diagnoses", []):
        spans = [span for item in each["evidence"] for span in item["spans"]]
        assert all(span["field"] == "text" and 0 <= span["start"] < span["end"] <= len(text) for span in spans)
        weights = [item["weight"] for item in each["evidence"]]
        assert weights == sorted(weights, reverse=True)


def test_a_long_note_is_rescored_a_bounded_number_of_times(predictor, monkeypatch):
    sizes, rank = [], predictor.rank
    monkeypatch.setattr(predictor, "rank", lambda records: sizes.append(len(records)) or rank(records))
    text = "Lives alone. " * 1100 + "Reports wheezing."
    assert diagnosis(predictor, {"text": text}, "J45")["evidence"][0]["name"] == "wheezing"
    assert sum(sizes) <= 15


def test_words_of_a_name_are_proposed_in_english_and_chinese():
    words = NoteWords({"text": "Renal failures, of the kidney. 患急性胃肠炎，性急"})
    assert [each.name for each in words.shared_with(["Failure of kidney"])] == ["failures, kidney"]
    assert [each.name for each in words.shared_with(["胃炎", "肠炎"])] == ["胃肠炎"]


def test_paths_take_two_links_at_most_and_avoid_hubs():
    names = ["itch", "hub", "eczema", "skin disease", "other", "far"]
    triples = np.array([[1, 0, 0], [2, 0, 0], [1, 1, 3], [2, 1, 3], [4, 1, 1], [5, 1, 3]], np.int32)
    paths = GraphPaths(Graph(names, names, [""] * 6, [[]] * 6, ["has_symptom", "is_a"], triples))
    assert paths.between(0, 3) == ["itch", "symptom of", "eczema", "is a", "skin disease"]
    assert paths.between(3, 5) == ["skin disease", "includes", "far"]
    assert (paths.between(0, 0), paths.between(0, 5)) == (["itch"], [])
