import csv
import random
from collections import Counter
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.records.dataset import open_dataset
from gatit.records.dates import day_numbers
from gatit.records.duplicates import Outline
from gatit.records.record import Record
from gatit.records.splitting import date_split, stratified_split

SHARES = {"train": 0.8, "valid": 0.1, "test": 0.1}


def visits(count=200, **columns):
    return [
        {"id": f"v{n}", "text": f"Note {n}", "labels": "AB"[n % 4 == 0]} | {k: make(n) for k, make in columns.items()}
        for n in range(count)
    ]


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def dataset_of(path, **data):
    return open_dataset(Settings(records=str(path), data=data))


def homes(dataset):
    return {record.id: part for part in dataset.parts for record in dataset.records(part)}


def test_the_split_is_stratified_and_repeatable_whatever_the_order(tmp_path):
    rows = visits()
    dataset = dataset_of(write(tmp_path / "a.csv", rows))
    counts = {part: Counter(record.labels[0] for record in dataset.records(part)) for part in dataset.parts}
    assert counts == {"train": {"A": 120, "B": 40}, "valid": {"A": 15, "B": 5}, "test": {"A": 15, "B": 5}}
    random.Random(0).shuffle(rows)
    assert homes(dataset_of(write(tmp_path / "b.csv", rows))) == homes(dataset)
    assert homes(dataset_of(tmp_path / "a.csv", split_seed=1)) != homes(dataset)


@pytest.mark.parametrize(
    "columns",
    [
        {"MRN": lambda n: f"p{n // 4}"},
        {"text": lambda n: f"Note {n // 4}" if n % 2 else f"NOTE  {n // 4}"},
        {"text": lambda n: "Fever", "age": lambda n: n // 4, "pulse": lambda n: 80},
    ],
)
def test_a_patient_or_a_copy_is_never_on_both_sides(tmp_path, columns):
    home = homes(dataset_of(write(tmp_path / "a.csv", visits(**columns))))
    assert set(home.values()) == set(SHARES)
    assert all(home[f"v{n}"] == home[f"v{n - n % 4}"] for n in range(200))


def test_a_short_common_text_alone_makes_no_duplicate(tmp_path):
    home = homes(dataset_of(write(tmp_path / "a.csv", visits(text=lambda n: "Fever", patient_id=lambda n: "NULL"))))
    assert Counter(home.values()) == {"train": 160, "valid": 20, "test": 20}


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 60), st.sampled_from("ABCD"), st.integers(0, 9)), min_size=1)
)
def test_no_split_divides_a_patient_or_copies(rows):
    records = [
        Record("", f"{text} " * 50, labels=[label], patient_id=f"p{patient}") for patient, text, label, _ in rows
    ]
    outlines = [Outline.of(record, has_id=False) for record in records]
    days = [row[3] for row in rows]
    by_date = date_split(outlines, days, SHARES)
    for parts in (stratified_split(outlines, SHARES, 0), by_date):
        assert set(parts) <= set(SHARES)
        for key in (0, 1):
            assert len({(row[key], part) for row, part in zip(rows, parts, strict=True)}) == len({r[key] for r in rows})
    latest = [max((d for d, home in zip(days, by_date, strict=True) if home == part), default=9) for part in SHARES]
    assert latest[0] <= min(latest)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d"])
def test_a_split_by_date_tests_on_the_latest(tmp_path, form):
    rows = visits(100, seen=lambda n: (date(2023, 12, 1) + timedelta(n)).strftime(form))[::-1]
    home = homes(dataset_of(write(tmp_path / "a.csv", rows), split_date="seen"))
    assert [home[f"v{n}"] for n in range(100)] == ["train"] * 80 + ["valid"] * 10 + ["test"] * 10


def test_ambiguous_dates_are_not_guessed():
    dates = ["01/02/2024", "02/01/2024"]
    with pytest.raises(GatitError, match=r"day first or month first.*data\.date_format"):
        day_numbers(dates, "seen", None)
    february, january = day_numbers(dates, "seen", "dd/mm/yyyy")
    assert february - january == 30
    with pytest.raises(GatitError, match="empty in 1 records"):
        day_numbers(["2024", ""], "seen", None)


def test_a_folder_keeps_its_parts_and_lends_training_records_only_if_it_must(tmp_path):
    rows = visits(120)
    write(tmp_path / "train.csv", rows[:100])
    write(tmp_path / "test.csv", rows[100:110])
    assert Counter(homes(dataset_of(tmp_path)).values()) == {"train": 90, "valid": 10, "test": 10}
    write(tmp_path / "dev.csv", rows[110:])
    assert list(homes(dataset_of(tmp_path)).values()) == ["train"] * 100 + ["valid"] * 10 + ["test"] * 10


def test_the_summary_lists_what_is_used_ignored_and_left_out(tmp_path):
    rows = visits(
        50, text=lambda n: f"Note {n}. HR 90, T 38.5 C", temp_f=lambda n: 99, year=lambda n: 2019, age=lambda n: ""
    )
    rows[0]["text"], rows[1]["labels"] = " ", ""
    dataset = dataset_of(write(tmp_path / "a.csv", rows))
    assert dataset.measurements == ["temp_f", "pulse"]
    assert len(homes(dataset)) == 48
    for line in ("1 left out: no text", "1 left out: no label", "found in text: pulse", "ignored: year, age"):
        assert line in dataset.summary()


def test_a_users_pattern_is_a_measurement_however_seldom_it_matches(tmp_path):
    path = write(tmp_path / "a.csv", visits(text=lambda n: f"Note {n}" if n else "Lactate 2.5"))
    dataset = open_dataset(Settings(records=str(path), notes={"patterns": {"lactate": r"lactate (\S+)"}}))
    assert dataset.measurements == ["lactate"]


@pytest.mark.parametrize("setting", ["text", "labels", "patient_id", "numbers", "split_date"])
def test_a_misspelt_column_is_refused(tmp_path, setting):
    with pytest.raises(GatitError, match="no column 'nonesuch'"):
        dataset_of(write(tmp_path / "a.csv", visits()), **{setting: "nonesuch"})


def test_a_column_of_flags_per_diagnosis_is_refused(tmp_path):
    (tmp_path / "flags.csv").write_text("text,flu,asthma\n" + "".join(f"note {n},{n % 2},0\n" for n in range(50)))
    with pytest.raises(GatitError, match="yes-or-no flags"):
        dataset_of(tmp_path / "flags.csv", labels=["flu", "asthma"])


def test_too_few_patients_are_refused(tmp_path):
    with pytest.raises(GatitError, match="too few records"):
        dataset_of(write(tmp_path / "a.csv", visits(patient_id=lambda n: "p")))


def test_a_file_that_changes_during_a_run_is_refused(tmp_path):
    dataset = dataset_of(write(tmp_path / "a.csv", visits()))
    write(tmp_path / "a.csv", visits(150))
    with pytest.raises(GatitError, match="changed"):
        list(dataset.records("train"))
