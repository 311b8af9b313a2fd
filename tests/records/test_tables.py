import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatit.errors import GatitError
from gatit.records import tables
from gatit.records.tables import find_table, read_rows

EXPECTED = ("id", "text", "labels")
CLEAN = 'id,text,labels\n007,"Fever, 咳嗽",345.10\n7,Rash,0117\n'
ROWS = [{"id": "007", "text": "Fever, 咳嗽", "labels": "345.10"}, {"id": "7", "text": "Rash", "labels": "0117"}]


def rows_of(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [cells for _, cells in read_rows(path, expected=EXPECTED, **options)]


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN + "\n  \n,,\n",
        CLEAN.replace("\n", ",\n"),
        "Visits, by ward\n\nExported,2024-01-01\n" + CLEAN,
        "Text\n" + CLEAN,
        "sep=;\nid;text;labels\n007;Fever, 咳嗽;345.10\n7;Rash;0117\n",
        "id\ttext\tlabels\n007\tFever, 咳嗽\t345.10\n7\tRash\t0117\n",
        "id|text|labels\n007|Fever, 咳嗽|345.10|\n7|Rash|0117|\n",
        'id, text, labels\n007, "Fever, 咳嗽", 345.10\n7, Rash, 0117\n',
        'id,text,labels\n007,"Fever, 咳嗽",345.10\nid,text,labels\n7,Rash,0117\n',
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert rows_of(tmp_path / "visits.CSV", content) == ROWS


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("export/visits.csv", data)
        archive.writestr("__MACOSX/export/._visits.csv", b"\0")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("csv.gz", gzip.compress),
        ("csv.bz2", bz2.compress),
        ("csv.xz", lzma.compress),
        ("csv.zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
        ("zip", zipped),
    ],
)
def test_compressed_files_are_read_and_truncated_ones_refused(tmp_path, suffix, compress):
    path = tmp_path / f"visits.{suffix}"
    assert rows_of(path, compress(CLEAN.encode())) == ROWS
    assert find_table(str(tmp_path), "visits") == str(path)
    with pytest.raises(GatitError, match="damaged"):
        rows_of(path, compress(CLEAN.encode())[:-9])


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_another_encoding_is_read_once_it_is_named(tmp_path, encoding, suffix):
    text = CLEAN if suffix == "csv" else "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
    path = tmp_path / f"visits.{suffix}"
    with pytest.raises(GatitError, match=r"data\.encoding"):
        rows_of(path, text.encode(encoding))
    assert rows_of(path, encoding=encoding) == ROWS


def test_json_numbers_keep_their_spelling(tmp_path):
    assert rows_of(tmp_path / "a.jsonl", '{"labels": [345.10, 117]}\n\n') == [{"labels": ["345.10", "117"]}]
    assert rows_of(tmp_path / "a.json", json.dumps(ROWS, indent=2)) == ROWS


def test_a_workbook_is_read_from_the_sheet_that_has_the_header(tmp_path):
    table = [["Ward 3"], [], list(EXPECTED), [*ROWS[0].values(), "a remark in the margin"], list(ROWS[1].values())]
    path = save_workbook(tmp_path / "a.xlsx", About=[["Exported", "today"], ["By", "IT"]], Visits=table)
    assert list(read_rows(path, expected=EXPECTED)) == [(4, ROWS[0]), (5, ROWS[1])]

    path = save_workbook(tmp_path / "b.xlsx", January=table, February=table[:4])
    with pytest.raises(GatitError, match=r"data\.sheet"):
        rows_of(path)
    assert rows_of(path, sheet="february") == ROWS[:1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,text,labels\n1,Rash,L50\n2,Quillfeather fell, hurt arm,S40\n", "row 3: the rows differ"),
        ("a.csv", "id,text,labels,age\n1,Rash,L50,\n2,Quillfeather, fell,S40,\n", "row 3: the rows differ"),
        ("a.csv", "id,text,labels\n1,Quillfeather\nfell,S40\n", "row 2: the rows differ"),
        ("a.csv", 'id,text,labels\n1,"Quillfeather fell,S40\n2,Rash,L50\n', "row 2: a cell opens with a quote"),
        ("a.csv", "text,labels,text\nQuillfeather,S40,fell\n", "two columns named 'text'"),
        ("a.jsonl", '{"text": "Rash"}\n{"text": "Quillfeather\n', "line 2"),
        ("a.jsonl", '"Quillfeather"\n', "row 1: a row must be a JSON object"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "nested too deeply"),
        ("a.parquet", "Quillfeather", "damaged"),
        ("a.xlsx", "Quillfeather", "not a workbook"),
        ("a.docx", "Quillfeather", "not named as a .csv"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_place_and_no_patient(tmp_path, name, content, cause):
    with pytest.raises(GatitError, match=cause) as refusal:
        rows_of(tmp_path / name, content)
    assert name in str(refusal.value)
    assert "Quillfeather" not in str(refusal.value)


def test_a_long_note_is_read_and_an_endless_line_refused(tmp_path, monkeypatch):
    assert len(rows_of(tmp_path / "a.csv", "id,text\n1," + "x" * 500_000)[0]["text"]) == 500_000
    monkeypatch.setattr(tables, "MAX_LINE", 1000)
    with pytest.raises(GatitError, match="more than 1,000 characters"):
        rows_of(tmp_path / "a.csv")


def test_two_files_of_one_stem_are_refused(tmp_path):
    (tmp_path / "train.csv").touch()
    (tmp_path / "Train.parquet").touch()
    assert find_table(str(tmp_path), "valid") is None
    with pytest.raises(GatitError, match="keep one"):
        find_table(str(tmp_path), "train")


CELLS = st.text(st.sampled_from(list(',;|\t"\r\n \\a0.咳😀')) | st.characters(codec="utf-8"), max_size=20)


@settings(max_examples=150)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from([*",;|\t", "jsonl", "parquet"]))
def test_any_cells_survive_a_round_trip(tmp_path_factory, cells, form):
    rows = [{"id": f"0{index}", "text": text, "labels": labels} for index, (text, labels) in enumerate(cells)]
    path = tmp_path_factory.getbasetemp() / f"round-trip.{form if len(form) > 1 else 'csv'}"
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif form == "jsonl":
        path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding="utf-8")
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=form).writerows([EXPECTED, *(row.values() for row in rows)])
    assert rows_of(path) == rows
