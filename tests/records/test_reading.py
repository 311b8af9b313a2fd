import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatit.errors import GatitError
from gatit.records.arrow import from_table, to_table
from gatit.records.cells import as_names
from gatit.records.reading import read_records, record_from_mapping
from gatit.records.record import Record
from gatit.settings.data import DataSettings


@pytest.fixture
def read(tmp_path):
    def read(content, name="visits.csv", labelled=True, keep=(), **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return list(read_records(tmp_path / name, DataSettings(**options), labelled=labelled, keep=keep))

    return read


def test_codes_and_ids_stay_text(read):
    records = read("id,text,labels\n007,a,0117;345.10\n7,b,117;345.1\n")
    assert [(record.id, record.labels) for record in records] == [("007", ["0117", "345.10"]), ("7", ["117", "345.1"])]


@pytest.mark.parametrize(
    "cell",
    [
        "I10;E11;I10",
        "I10, E11",
        "I10 E11",
        " I10 | E11 |",
        "I10；E11",
        "I10、E11",
        "I10\nE11",
        '["I10","E11"]',
        "['I10', 'E11']",
        "['I10' 'E11']",
        "{I10,E11}",
        "[I10, E11]",
        ["I10", None, "E11"],
        np.array(["I10", "E11"]),
    ],
)
def test_lists_of_labels(cell):
    assert as_names(cell) == ["I10", "E11"]


@pytest.mark.parametrize(
    "name", ["Pneumonia, unspecified organism", "Diabetes, type 2", "B12 deficiency", "46,XX", "[D]Cough [finding]"]
)
def test_a_name_is_one_label(name):
    assert as_names(name) == [name]
    assert as_names(f"{name}; I10") == as_names(str([name, "I10"])) == [name, "I10"]


def test_the_label_separator_can_be_set(read):
    content = 'text,labels\na,"flu, cold; mild"\n'
    assert read(content, label_separator=",")[0].labels == ["flu", "cold; mild"]
    assert read(content, label_separator="")[0].labels == ["flu, cold; mild"]


@pytest.mark.parametrize(
    "content",
    [
        "id,text,labels\n1,Thirst,I10\n1,Thirst,E11\n2,Rash,L50\n",
        "id,text,labels\n1,Thirst,I10\n2,Rash,L50\n1,Thirst,E11\n1,Thirst,I10\n",
        "id,text,labels\n1,Thirst,I10\n1,,E11\n2,Rash,L50\n",
        "text,labels\nThirst,I10\nThirst,E11\nRash,L50\n",
    ],
)
def test_one_row_per_label(read, content):
    assert [(record.text, record.labels) for record in read(content)] == [("Thirst", ["I10", "E11"]), ("Rash", ["L50"])]


def test_two_visits_alike_stay_two_records(read):
    assert len(read("id,text,labels\n1,Fever,J10\n2,Fever,B34\n1,Rash,L50\n")) == 3
    others = "".join(f"Note {number},J10\n" for number in range(20))
    assert all(len(record.labels) == 1 for record in read(f"text,labels\nFever,J10\nFever,B34\n{others}"))


def test_labels_from_a_second_table_and_from_several_columns(read, tmp_path):
    (tmp_path / "codes.tsv").write_text("ENC\tcode\n007\tI10\n7\tL50\n007\tE11\n99\tJ10\n")
    options = {"labels_table": str(tmp_path / "codes.tsv"), "labels_table_id": "enc", "id": "visit", "labels": "code"}
    records = read("visit,text\n007,Thirst\n7,Rash\n8,Cough\n", **options)
    assert [record.labels for record in records] == [["I10", "E11"], ["L50"], []]
    with pytest.raises(GatitError, match="No id in"):
        read("visit,text\n07,Thirst\n", **options)
    assert read("text,dx1,dx2,dx3\nThirst,I10,E11,NULL\n", labels="dx1,dx2,dx3")[0].labels == ["I10", "E11"]


def test_empty_notes_keep_their_place(read):
    notes = ["", "Fever", "  "]
    for records in (
        read('text\n""\nFever\n"  "\n', labelled=False),
        read("id,text\n1,\n2,Fever\n3,  \n", labelled=False),
        read("\n".join(json.dumps({"text": note}) for note in notes), "a.jsonl", labelled=False),
    ):
        assert [(record.id, record.is_empty) for record in records] == [("1", True), ("2", False), ("3", True)]
    assert not read("chief_complaint,text\nFever,\n", labelled=False)[0].is_empty


def test_numeric_cells(read):
    (record,) = read("text;labels;age;pulse;Temp;pain;SpO2\na;b;n/a;;36,6;<5;98%\n")
    assert (record.numbers, record.warnings) == ({"Temp": 36.6, "pain": 5, "SpO2": 98}, [])
    (record,) = read("text,labels,BP,age,pulse\na,b,150/95,6 months,#VALUE!\n")
    assert record.numbers == {"systolic_bp": 150, "diastolic_bp": 95, "age": 0.5}
    assert "'pulse'" in record.warnings[0]


def test_a_comma_before_three_digits_is_never_guessed(read):
    assert read("text;labels;sg;temp\na;b;1,020;36,6\n", numbers="sg")[0].numbers["sg"] == 1.02
    assert read("text;labels;wbc;temp\na;b;1,020;36.6\n", numbers="wbc")[0].numbers["wbc"] == 1020
    with pytest.raises(GatitError, match=r"row 2: 'sg'.*data\.decimal_comma"):
        read("text;labels;sg\na;b;1,020\n", numbers="sg")
    assert read("text;labels;sg\na;b;1,020\n", numbers="sg", decimal_comma=True)[0].numbers == {"sg": 1.02}


def test_other_columns_do_not_reach_the_model(read):
    (record,) = read(
        "text,hadm_id,year,length_of_stay,puls,pulse,ward\na,1,2019,4,99,80,B\n", labelled=False, keep=["Ward"]
    )
    assert (record.numbers, record.extra) == ({"pulse": 80}, {"Ward": "B"})
    assert record.warnings == ["The model was not trained with, and did not use: year, length_of_stay, puls."]


MAPPED = {
    "text": ["History", "Exam"],
    "chief_complaint": "Reason",
    "labels": "Dx",
    "patient_id": "Person",
    "numbers": "lactate",
    "rename": {"T1": "temperature_c"},
    "ignore": "Pain",
}


def test_a_users_columns_are_mapped(read):
    (record,) = read(
        "person,REASON,history ,exam,dx,Lactate,t1,pain\np1,Cough,Two days,Crackles,J18,2.5,38,1\n", **MAPPED
    )
    assert (record.patient_id, record.chief_complaint, record.labels) == ("p1", "Cough", ["J18"])
    assert record.text == "History: Two days\n\nExam: Crackles"
    assert record.numbers == {"lactate": 2.5, "temperature_c": 38}


def test_standard_columns_still_work_under_a_mapping_but_half_of_the_mapped_ones_do_not(read):
    (record,) = read("text,labels\nCough,J18\n", **MAPPED)
    assert (record.text, record.labels) == ("Cough", ["J18"])
    with pytest.raises(GatitError, match="no column 'Exam'"):
        read("Reason,History\nCough,Two days\n", labelled=False, **MAPPED)


def test_a_missing_column_lists_the_header_but_never_a_patients_row(read):
    with pytest.raises(GatitError, match=r"data\.text=COLUMN.*its columns are Age, Story, Dx"):
        read("Age,Story,Dx\n40,Cough,J18\n")
    for content in ("40,Quillfeather coughs,J18\n41,Rash,L50\n", "Kind,Story\nnote,Quillfeather coughs\nnote,Rash\n"):
        with pytest.raises(GatitError, match="no column 'text'") as refusal:
            read(content)
        assert "Quillfeather" not in str(refusal.value)


def test_every_format_gives_the_same_records(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "text": ["Fever", None], "labels": [117, None], "pulse": [None, 80]})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.astype({"labels": "Int64"}).to_csv(tmp_path / "a.csv")
    frame.astype({"labels": "Int64"}).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    book = openpyxl.Workbook()
    for row in (list(frame), [1, "Fever", 117, None], [2, None, None, 80]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    expected = [Record("1", "Fever", labels=["117"]), Record("2", numbers={"pulse": 80})]
    for suffix in ("parquet", "csv", "jsonl", "xlsx"):
        assert list(read_records(tmp_path / f"a.{suffix}", DataSettings(), labelled=True)) == expected


def test_a_mapping_takes_flat_and_nested_numbers():
    given = {"Text": "Fever \ud83d", "HR": "110", "numbers": {"lactate": 2, "age": None}, "tmep": 39, "labels": {}}
    record = record_from_mapping(given, DataSettings(), 3)
    assert (record.id, record.text, record.numbers) == ("3", "Fever ?", {"HR": 110, "lactate": 2})
    assert "tmep" in record.warnings[0]


@pytest.mark.parametrize("mapping", [["Fever"], {"text": ["Fever"]}, {"text": "Fever", "numbers": [110]}])
def test_an_unusable_mapping_is_refused(mapping):
    with pytest.raises(GatitError, match="must be"):
        record_from_mapping(mapping, DataSettings(), 1)


def test_a_bad_cell_is_refused_with_its_row_and_column(read):
    with pytest.raises(GatitError, match=r"a\.jsonl, row 2: 'labels' must hold"):
        read('{"text": "a", "labels": "x"}\n{"text": "b", "labels": [{"code": "x"}]}', "a.jsonl")


NAMES = st.from_regex(r"[A-Z][a-z]{2,5}(, [a-z']{2,5})?|[A-Z]?[0-9]{3}(\.[0-9]{1,2})?", fullmatch=True)


@settings(max_examples=100)
@given(st.lists(NAMES, max_size=4, unique=True), st.sampled_from([json.dumps, str, ";".join, " | ".join]))
def test_labels_survive_a_round_trip(labels, write):
    labels = [label for label in labels if label != "NaN"]
    assert as_names(write(labels)) == labels


TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
NUMBERS = st.dictionaries(TEXT, st.floats(allow_nan=False), max_size=3)


@settings(max_examples=40)
@given(st.lists(st.builds(Record, TEXT, TEXT, TEXT, NUMBERS, st.lists(TEXT, max_size=3), st.none() | TEXT), max_size=3))
def test_records_survive_a_round_trip_through_arrow(records):
    assert from_table(to_table(records)) == records
