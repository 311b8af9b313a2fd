"""MIMIC-III, MIMIC-IV and MIMIC-IV-ED, from PhysioNet's CSV files."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from gatit.records.importers.source import UNSPLIT, Imported, find_files, find_one, table_rows
from gatit.records.measurements import parse_number

_SPLIT_LISTS = {"train": "train_full_hadm_ids.csv", "valid": "dev_full_hadm_ids.csv", "test": "test_full_hadm_ids.csv"}
_CODE_LIST = "ICD9CODES.json"
_TRIAGE_MEASUREMENTS = {
    "temperature_f": "temperature",
    "pulse": "heartrate",
    "respiratory_rate": "resprate",
    "systolic_bp": "sbp",
    "diastolic_bp": "dbp",
    "spo2": "o2sat",
    "pain": "pain",
}
_SEXES = {"F": "Female.", "M": "Male."}


def read_mimic3(source: Path) -> Imported:
    """An admission's discharge summaries and ICD-9 diagnoses; with CAML's id lists and DKEC's codes, DKEC's set."""
    notes = _table(source, "NOTEEVENTS")
    diagnoses = table_rows(_table(source, "DIAGNOSES_ICD"), ["hadm_id", "seq_num", "icd9_code"])
    codes = _codes(([*row, "9"] for row in diagnoses), "9")
    if find_files(source, _CODE_LIST):
        kept = set(json.loads(find_one(source, _CODE_LIST).read_bytes()))
        codes = {admission: [code for code in found if code in kept] for admission, found in codes.items()}
    parts = {}
    if find_files(source, *_SPLIT_LISTS.values()):
        lists = {part: find_one(source, name).read_text("utf-8-sig") for part, name in _SPLIT_LISTS.items()}
        parts = {admission: part for part, admissions in lists.items() for admission in admissions.split()}

    summaries = defaultdict(list)
    columns = ["subject_id", "hadm_id", "category", "iserror", "description", "chartdate", "text"]
    for patient, admission, category, is_error, description, date, text in table_rows(notes, columns):
        if category.strip() == "Discharge summary" and is_error != "1" and codes.get(admission):
            summaries[admission, patient].append((description == "Addendum", date, text.strip()))
    for (admission, patient), found in summaries.items():
        if not parts or admission in parts:
            text = "\n\n".join(text for _, _, text in sorted(found))
            row = {"id": admission, "patient_id": patient, "text": text, "labels": codes[admission]}
            yield parts.get(admission, UNSPLIT), row


def read_mimic4(source: Path, icd: str = "10") -> Imported:
    """Discharge summaries from MIMIC-IV-Note, with the diagnoses of the `hosp` module."""
    notes = _table(source, "discharge")
    codes = _codes(table_rows(_table(source, "diagnoses_icd"), ["hadm_id", "seq_num", "icd_code", "icd_version"]), icd)
    for patient, admission, text in table_rows(notes, ["subject_id", "hadm_id", "text"]):
        if admission in codes:
            yield UNSPLIT, {"id": admission, "patient_id": patient, "text": text.strip(), "labels": codes[admission]}


def read_mimic4_ed(source: Path, icd: str = "10") -> Imported:
    """What was known at triage, with the stay's diagnoses. Age needs `patients` from the `hosp` module."""
    triage = _table(source, "triage")
    codes = _codes(table_rows(_table(source, "diagnosis"), ["stay_id", "seq_num", "icd_code", "icd_version"]), icd)
    stays = {stay: rest for stay, *rest in table_rows(_table(source, "edstays"), ["stay_id", "gender", "intime"])}
    birth_years = {}
    if find_files(source, "patients.csv", "patients.csv.gz"):
        patients = table_rows(_table(source, "patients"), ["subject_id", "anchor_year", "anchor_age"])
        birth_years = {patient: int(year) - int(age) for patient, year, age in patients}
    columns = ["subject_id", "stay_id", "chiefcomplaint", *_TRIAGE_MEASUREMENTS.values()]
    for patient, stay, complaint, *cells in table_rows(triage, columns):
        if stay in codes and stay in stays and complaint.strip():
            sex, arrival = stays[stay]
            row = {"id": stay, "patient_id": patient, "chief_complaint": complaint, "text": _SEXES.get(sex, "")}
            age = int(arrival[:4]) - birth_years[patient] if patient in birth_years else None
            numbers = dict(zip(_TRIAGE_MEASUREMENTS, map(parse_number, cells), strict=True))
            yield UNSPLIT, {**row, "labels": codes[stay], "age": age, **numbers}


def _table(source: Path, stem: str) -> Path:
    return find_one(source, f"{stem}.csv.gz", f"{stem}.csv")


def _codes(rows: Iterable[list[str]], icd: str) -> dict[str, list[str]]:
    """Each visit's dotted codes of one ICD version, in their order of priority."""
    ranked = defaultdict(list)
    for visit, rank, code, version in rows:
        if code.strip() and version == icd:
            ranked[visit].append((float(rank or "inf"), _dotted(code.strip(), icd)))
    return {visit: list(dict.fromkeys(code for _, code in sorted(codes))) for visit, codes in ranked.items()}


def _dotted(code: str, icd: str) -> str:
    category = 4 if icd == "9" and code.startswith("E") else 3
    return f"{code[:category]}.{code[category:]}".rstrip(".")
