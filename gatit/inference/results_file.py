"""Results as JSON Lines, CSV or Parquet: one line or row per record, written as they come."""

import csv
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from gatit.errors import GatitError
from gatit.storage import paths

Results = list[dict[str, Any]]
_FORMATS = (".jsonl", ".csv", ".parquet")
_MOST_RANKS_IN_CSV = 1000
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")

_TEXT = pa.string()
_DIAGNOSIS = {
    "label": _TEXT,
    "name": _TEXT,
    "probability": pa.float64(),
    "selected": pa.bool_(),
    "evidence": pa.list_(_TEXT),
}
_FINDING = {"entity": _TEXT, "name": _TEXT, "field": _TEXT, "start": pa.int64(), "end": pa.int64(), "status": _TEXT}
_SCHEMA = pa.schema(
    {
        "id": _TEXT,
        "diagnoses": pa.list_(pa.struct(_DIAGNOSIS)),
        "findings": pa.list_(pa.struct(_FINDING)),
        "numbers": pa.map_(_TEXT, pa.float64()),
        "warnings": pa.list_(_TEXT),
        "error": _TEXT,
    }
)


def check_output(out: str | None, records: str, top_k: int) -> None:
    if top_k < 1:
        raise GatitError("--top-k must be at least 1.")
    if out is None:
        return
    if not out.lower().endswith(_FORMATS):
        raise GatitError(f"--out must end in {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]}.")
    if os.path.realpath(paths.absolute(out)) == os.path.realpath(paths.absolute(records)):
        raise GatitError("--out names the file of records itself, which would be lost.")
    if out.lower().endswith(".csv") and top_k > _MOST_RANKS_IN_CSV:
        raise GatitError(f"A CSV file holds at most {_MOST_RANKS_IN_CSV} ranks; lower --top-k, or write .parquet.")


def write_results(batches: Iterable[Results], out: str | None, top_k: int, evidence: bool) -> None:
    """To standard output, or to a file that appears only when it is complete."""
    if out is None:
        _write_lines(batches, sys.stdout)
        return
    with paths.replacing(out) as draft:
        if out.lower().endswith(".parquet"):
            _write_parquet(batches, draft)
        elif out.lower().endswith(".csv"):
            with draft.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark to see UTF-8
                _write_csv(batches, file, top_k, evidence)
        else:
            with draft.open("w", encoding="utf-8") as file:
                _write_lines(batches, file)


def _write_lines(batches: Iterable[Results], file: TextIO) -> None:
    for results in batches:
        file.writelines(_json(result) + "\n" for result in results)
        file.flush()


def _write_parquet(batches: Iterable[Results], file: Path) -> None:
    with pq.ParquetWriter(file, _SCHEMA) as writer:
        for results in batches:
            for diagnosis in (diagnosis for result in results for diagnosis in result.get("diagnoses", [])):
                diagnosis["evidence"] = [_json(item) for item in diagnosis["evidence"]]  # their fields differ by kind
            writer.write_table(pa.Table.from_pylist(results, _SCHEMA))


def _write_csv(batches: Iterable[Results], file: TextIO, top_k: int, evidence: bool) -> None:
    fields = ["label", "name", "probability", *["evidence"] * evidence]
    header = [
        "id",
        "selected",
        "warnings",
        "error",
        *(f"{name}_{rank + 1}" for rank in range(top_k) for name in fields),
    ]
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    for results in batches:
        for result in results:
            cells = [_inert(cell) for cell in _cells(result, top_k, fields)]
            writer.writerow(cells + [""] * (len(header) - len(cells)))


def _cells(result: dict[str, Any], top_k: int, fields: list[str]) -> Iterator[Any]:
    diagnoses = result.get("diagnoses", [])
    yield result["id"]
    yield ";".join(diagnosis["label"] for diagnosis in diagnoses if diagnosis["selected"])
    yield " ".join(result.get("warnings", []))
    yield result.get("error", "")
    for diagnosis in diagnoses[:top_k]:
        yield from (_json(diagnosis[name]) if name == "evidence" else diagnosis[name] for name in fields)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_SIGNS) else cell


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
