import csv
import json

import pyarrow.parquet as pq
import pytest

from gatit import load
from gatit.cli import main

RECORDS = [
    {"id": "007", "text": "Wheezing and cough.", "labels": "ignored"},
    {"id": "8", "text": " ", "labels": ""},
    {"id": "=1+1", "text": "Flank pain, 发热. HR 110.", "labels": ""},
]


@pytest.fixture
def predict(model_folder, tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    return lambda *options: main(["predict", str(model_folder), str(tmp_path / "in.jsonl"), *map(str, options)])


@pytest.fixture(scope="module")
def expected(model_folder):
    return load(model_folder).predict(RECORDS, top_k=2)


def test_standard_output_has_one_result_per_record_and_nothing_else(predict, expected, capsys):
    predict("--top-k", 2)
    output = capsys.readouterr()
    assert [json.loads(line) for line in output.out.splitlines()] == expected
    assert "3 results" in output.err and "1 with an error" in output.err


def test_csv_has_a_row_per_record_and_no_formula(predict, expected, tmp_path):
    predict("--top-k", 2, "--out", tmp_path / "out.CSV")
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == ["007", "8", "'=1+1"]
    assert rows[1]["error"] == expected[1]["error"]
    second = expected[0]["diagnoses"][1]
    assert (rows[0]["label_2"], float(rows[0]["probability_2"])) == (second["label"], second["probability"])


def test_parquet_holds_the_same_objects(predict, expected, tmp_path):
    predict("--top-k", 2, "--out", tmp_path / "out.parquet")
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist(maps_as_pydicts="strict")
    assert [{key: value for key, value in row.items() if value is not None} for row in rows] == expected


def test_evidence_is_written_on_request(predict, tmp_path):
    predict("--top-k", 1, "--evidence", "--out", tmp_path / "out.parquet")
    evidence = pq.read_table(tmp_path / "out.parquet").to_pylist()[0]["diagnoses"][0]["evidence"]
    assert "wheezing" in [json.loads(item)["name"] for item in evidence]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "in.jsonl"], "file of records itself"),
        (["--out", "out.xlsx"], "must end in"),
        (["--top-k", 0], "at least 1"),
        (["--set", "model.dropout=0"], "Only data and cluster settings"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(predict, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        predict(*options)
    assert [file.name for file in tmp_path.iterdir()] == ["in.jsonl"]
