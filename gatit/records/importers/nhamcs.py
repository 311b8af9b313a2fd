"""NHAMCS: the CDC's survey of US emergency visits, from its SAS files and their table of value labels."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from gatit.errors import GatitError
from gatit.records.importers.source import UNSPLIT, Imported, find_files

_FIRST_ICD10_YEAR = 2016
_MEASUREMENTS = {
    "age": "AGE",
    "temperature_f": "TEMPF",
    "pulse": "PULSE",
    "respiratory_rate": "RESPR",
    "systolic_bp": "BPSYS",
    "diastolic_bp": "BPDIAS",
    "spo2": "POPCT",
    "pain": "PAINSCALE",
}
_DOPPLER = 998  # stands for "found by Doppler" in the pulse and the diastolic pressure
_SEXES = {1: "Female", 2: "Male"}
_REASONS = [f"RFV{number}" for number in range(1, 6)]
_DIAGNOSES = [f"DIAG{number}" for number in range(1, 6)]
_COLUMNS = ["YEAR", "SEX", *_MEASUREMENTS.values(), *_REASONS, *_DIAGNOSES]
_CATEGORY = re.compile(r"[A-Z]\d\w")  # leaves out blanks (-9) and the survey's own ZZZ codes


def read_nhamcs(source: Path) -> Imported:
    folder = source if source.is_dir() else source.parent
    files = {file.name.lower().split(".")[0]: file for file in find_files(source, "ed*sas.zip", "ed*.sas7bdat")}
    tables = find_files(folder, "ed*for.txt")
    if not files or not tables:
        raise GatitError(
            f"{folder} needs a year's visits, such as ed2019_sas.zip, and value labels, such as ed22for.txt."
        )
    reasons = {code: reason for table in tables for code, reason in reason_labels(table).items()}
    if not reasons:
        raise GatitError(f"{tables[0]} has no labels for the reasons for a visit (RFVF).")
    for file in files.values():
        with pd.read_sas(file, format="sas7bdat", encoding="latin-1", chunksize=5000) as chunks:
            for chunk in chunks:
                visits = chunk.rename(columns=str.upper)
                if not set(_COLUMNS) <= set(visits) or visits["YEAR"].min() < _FIRST_ICD10_YEAR:
                    raise GatitError(f"{file} is not an emergency department file of {_FIRST_ICD10_YEAR} or later.")
                for index, visit in visits[_COLUMNS].to_dict("index").items():
                    if row := visit_row(index, visit, reasons):
                        yield UNSPLIT, row


def visit_row(index: int, visit: dict[str, Any], reasons: dict[int, str]) -> dict[str, Any] | None:
    """None for a visit with no reason or no diagnosis."""
    complaints = [reasons[visit[column]] for column in _REASONS if visit[column] in reasons]
    labels = [str(visit[column])[:3] for column in _DIAGNOSES if _CATEGORY.match(str(visit[column]))]
    if visit[_REASONS[0]] not in reasons or not labels:
        return None
    sentences = filter(None, [_SEXES.get(visit["SEX"]), *complaints[1:]])
    return {
        "id": f"{visit['YEAR']:.0f}-{index}",
        "chief_complaint": complaints[0],
        "text": " ".join(f"{sentence}." for sentence in sentences),
        "labels": list(dict.fromkeys(labels)),
        **{name: _measured(column, visit[column]) for name, column in _MEASUREMENTS.items()},
    }


def _measured(column: str, value: float) -> float | None:
    if column == "TEMPF":
        value /= 10
    return value if value >= 0 and value != _DOPPLER else None


def reason_labels(table: Path) -> dict[int, str]:
    block = re.search(r"VALUE RFVF\b(.*?)^\s*;", table.read_text("latin-1"), re.DOTALL | re.MULTILINE)
    pairs = re.findall(r"""^\s*(\d+)\s*=\s*['"](.*)['"]""", block[1] if block else "", re.MULTILINE)
    return {int(code): reason.strip().rstrip(". ") for code, reason in pairs}
