"""The records of a training run: their parts, and the measurements that they give."""

import heapq
import random
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.records.columns import USUAL_NAMES
from gatit.records.dates import day_numbers
from gatit.records.duplicates import Outline
from gatit.records.files import find_table
from gatit.records.measurements import known_measurement
from gatit.records.numbers import is_blood_pressure, numbers_in_text
from gatit.records.reading import RecordFile
from gatit.records.record import Record
from gatit.records.splitting import date_split, stratified_split
from gatit.storage.paths import is_folder

_STEMS = {"train": ("train", "records"), "valid": ("valid", "validation", "val", "dev"), "test": ("test",)}
_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "x"}
_SAMPLE_NOTES = 1000
_FEWEST_SAMPLE_NOTES = 200
_SAMPLE_CHARACTERS = 1_000_000
_STATED_SHARE = 0.05
"""A measurement that this share of training notes state in their text is used without a column."""


def open_dataset(settings: Settings) -> "Dataset":
    if settings.records is None:
        raise GatitError("Name the records to read.")
    if not is_folder(settings.records):
        return Dataset(settings, {"train": settings.records})
    paths = {}
    for part, stems in _STEMS.items():
        if path := next(filter(None, (find_table(settings.records, stem) for stem in stems)), None):
            paths[part] = path
    if "train" not in paths:
        raise GatitError(f"The folder {settings.records} has no train.* or records.* file; name the file itself.")
    return Dataset(settings, paths)


class Dataset:
    """Holds an outline of each record; the records themselves are read from their files each time."""

    def __init__(self, settings: Settings, paths: dict[str, str]) -> None:
        self.settings = settings
        data = settings.data
        self.files = [*paths.values(), *filter(None, [data.labels_table])]
        self.outlines: dict[str, list[Outline]] = {part: [] for part in _STEMS}
        self.left_out = Counter[str]()
        self.unreadable = Counter[str]()
        """How often each warning about a cell came up."""
        self.sample: list[Record] = []
        """Random training records, few enough to analyse in a second or two."""
        self.number_counts = Counter[str]()
        """Training records that give each measurement."""
        self.implausible = Counter[str]()
        self._sources: list[tuple[RecordFile, list[str | None]]] = []

        shares = {} if "valid" in paths else {"valid": data.valid_share}
        if len(paths) == 1 and data.test_share:
            shares["test"] = data.test_share
        for part, path in paths.items():
            self._add(part, path, shares if part == "train" else {})
        self.parts = [part for part, outlines in self.outlines.items() if outlines]
        if self.parts[:2] != ["train", "valid"]:
            raise GatitError(
                f"{settings.records} has too few records from different patients to set some aside for validation."
            )
        self.stated = self._stated_in_text()
        self.measurements = sorted(self.number_counts) + self.stated

    def records(self, part: str) -> Iterator[Record]:
        for file, parts in self._sources:
            if part in parts:
                try:
                    yield from (record for record, home in zip(file, parts, strict=True) if home == part)
                except ValueError:
                    raise GatitError(f"{file.path} changed while it was being read.") from None

    def summary(self) -> str:
        layout = self._sources[0][0].layout
        used = {role.replace("_", " "): list(columns) for role, columns in layout.roles.items()}
        if self.settings.data.labels_table:
            used["labels"] = [f"from {self.settings.data.labels_table}"]
        used["measurements"] = sorted(self.number_counts)
        used["found in text"] = self.stated
        used["split by"] = list(layout.kept)
        in_use = {*(column for columns in used.values() for column in columns), layout.nested}
        in_use |= {
            column for column, name in layout.numbers.items() if name in self.number_counts or is_blood_pressure(name)
        }
        used["ignored"] = [column for column in layout.columns if column not in in_use]
        lines = ["Records: " + ", ".join(f"{len(self.outlines[part]):,} {part}" for part in self.parts)]
        lines += [f"  {count:,} left out: {reason}" for reason, count in self.left_out.items()]
        lines += ["Columns:", *(f"  {role}: {', '.join(names)}" for role, names in used.items() if names)]
        return "\n".join(lines)

    def _add(self, part: str, path: str, held_out: dict[str, float]) -> None:
        data = self.settings.data
        date = data.split_date if held_out else None
        file = RecordFile(path, data, labelled=True, keep=[date] if date else [])
        # Elsewhere a standard name may stand in for a named column; here that would hide a misspelling.
        file.require_named(*(role for role in USUAL_NAMES if role != "labels" or not data.labels_table))
        if part == "train" and not file.layout.nested:
            file.require_named("numbers", "rename")

        has_id = bool(file.layout.roles["id"])
        rows: list[Outline | None] = []
        numbers: list[tuple[str, ...]] = []
        sample = _Sample()
        for record in file:
            if record.is_empty or not record.labels:
                self.left_out["no text" if record.is_empty else "no label"] += 1
                rows.append(None)
                continue
            sample.offer(len(numbers), record)
            rows.append(Outline.of(record, has_id=has_id, date=record.extra[date] if date else ""))
            numbers.append(tuple(record.numbers))
            self._count_faults(record)
        outlines = [outline for outline in rows if outline]
        if not outlines:
            raise GatitError(f"{path} has no record with both text and a label.")
        if len(file.layout.roles["labels"]) > 1 and all(
            label.casefold() in _FLAGS for outline in outlines for label in outline.labels
        ):
            raise GatitError(f"The label columns of {path} hold yes-or-no flags; list each record's labels instead.")

        homes = self._split(outlines, held_out) if held_out else [part] * len(outlines)
        for outline, home, names in zip(outlines, homes, numbers, strict=True):
            self.outlines[home].append(outline)
            if home == "train":
                self.number_counts.update(names)
        self.sample += [record for _, index, record in sample.kept if homes[index] == "train"]
        remaining = iter(homes)
        self._sources.append((file, [next(remaining) if outline else None for outline in rows]))

    def _count_faults(self, record: Record) -> None:
        for warning in record.warnings:
            self.unreadable[warning] += 1
        for name, value in record.numbers.items():
            if not _is_plausible(name, value):
                self.implausible[name] += 1

    def _split(self, outlines: list[Outline], held_out: dict[str, float]) -> list[str]:
        data = self.settings.data
        shares = {"train": 1 - sum(held_out.values()), **held_out}
        if not data.split_date:
            return stratified_split(outlines, shares, data.split_seed)
        days = day_numbers([outline.date for outline in outlines], data.split_date, data.date_format)
        return date_split(outlines, days, shares)

    def _stated_in_text(self) -> list[str]:
        notes = self.settings.notes
        counts = Counter(
            name
            for record in self.sample
            for name in numbers_in_text(f"{record.chief_complaint}\n{record.text}", notes)
        )
        in_columns = {_quantity(name) for name in self.number_counts}
        enough = max(2, _STATED_SHARE * len(self.sample))
        wanted = {name for name, count in counts.items() if count >= enough} | set(map(_quantity, notes.patterns))
        return sorted(wanted - in_columns)


class _Sample:
    """A random sample of a stream: the records that drew the highest lots."""

    def __init__(self) -> None:
        self.kept: list[tuple[float, int, Record]] = []
        self._random = random.Random(0)
        self._characters = 0

    def offer(self, index: int, record: Record) -> None:
        heapq.heappush(self.kept, (self._random.random(), index, record))
        self._characters += len(record.text)
        if len(self.kept) > (_SAMPLE_NOTES if self._characters < _SAMPLE_CHARACTERS else _FEWEST_SAMPLE_NOTES):
            self._characters -= len(heapq.heappop(self.kept)[2].text)


@lru_cache(maxsize=4096)
def _is_plausible(name: str, value: float) -> bool:
    measurement = known_measurement(name)
    return measurement is None or measurement.plausible(value)


def _quantity(name: str) -> str:
    measurement = known_measurement(name)
    return measurement.name if measurement else name
