"""Which of a user's columns hold the text, labels, ids and measurements, and the record that a row amounts to."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from gatit.errors import GatitError
from gatit.records.cells import LONGEST_NAME, as_name, as_names, as_text, column_key, is_nested
from gatit.records.measurements import known_measurement
from gatit.records.numbers import is_blood_pressure, numbers_in_cell
from gatit.records.record import Record
from gatit.settings.data import DataSettings

USUAL_NAMES = {
    "id": ("id", "record_id"),
    "patient_id": ("patient_id", "subject_id", "mrn", "patient"),
    "chief_complaint": ("chief_complaint", "主诉"),
    "text": ("text", "note", "note_text"),
    "labels": ("labels", "label", "diagnoses", "diagnosis", "诊断"),
}
NESTED_NUMBERS = "numbers"


def named_columns(settings: DataSettings, role: str) -> list[str]:
    """The columns that the user has named for a role."""
    names = getattr(settings, role)
    return [names] if isinstance(names, str) else names or []


def expected_columns(settings: DataSettings) -> list[str]:
    """Names that mark a row as the header."""
    named = [name for role in (*USUAL_NAMES, "numbers") for name in named_columns(settings, role)]
    return [*named, *settings.rename, *(name for names in USUAL_NAMES.values() for name in names)]


@lru_cache(maxsize=4096)
def is_measurement(name: str) -> bool:
    return known_measurement(name) is not None or is_blood_pressure(name)


class Layout:
    """The role of each column. The columns that the settings name come first, then the usual names."""

    def __init__(self, columns: Iterable[str], settings: DataSettings, keep: Sequence[str] = ()) -> None:
        self.columns = list(columns)
        self.settings = settings
        renamed = {column_key(old): new for old, new in settings.rename.items()}
        ignored = set(map(column_key, settings.ignore))
        titles = {column: as_text(column)[:LONGEST_NAME] for column in self.columns}
        self._names = {column: renamed.get(column_key(title), title) for column, title in titles.items()}
        usable = [column for column in self.columns if column_key(titles[column]) not in ignored]
        self._by_key: dict[str, list[str]] = {}
        for column in usable:
            for key in {column_key(titles[column]), column_key(self._names[column])}:
                self._by_key.setdefault(key, []).append(column)

        self.roles = {role: self._found(named_columns(settings, role)) for role in USUAL_NAMES}
        taken = {column for found in self.roles.values() for column in found}
        for role, names in USUAL_NAMES.items():
            if not self.roles[role]:
                usual = (self.find(name) for name in names)
                self.roles[role] = dict.fromkeys(
                    [column for column in usual if column and column not in taken][:1], role
                )
        taken = {column for found in self.roles.values() for column in found}

        self.nested = self.find(NESTED_NUMBERS)
        free = [column for column in usable if column not in taken and column != self.nested]
        self.numbers = {column: self._names[column] for column in free if is_measurement(self._names[column])}
        for column, name in self._found(settings.numbers).items():
            self.numbers[column] = renamed.get(column_key(name), name)
        self.kept = self._found(keep)
        self.unknown = [column for column in free if column not in self.numbers and column not in self.kept]

    def find(self, name: str) -> str | None:
        matches = self._by_key.get(column_key(name), [])
        if len(matches) > 1 and name not in matches:
            raise GatitError(f"Both '{matches[0]}' and '{matches[1]}' could be the column '{name}'; rename one.")
        return name if name in matches else next(iter(matches), None)

    def record(self, cells: Mapping[str, Any], position: int, *, labelled: bool) -> Record:
        record = Record(
            id=as_name(self._cell("id", cells)) or str(position),
            text=self._text(cells),
            chief_complaint=as_text(self._cell("chief_complaint", cells)),
            labels=self.labels(cells) if labelled else [],
            patient_id=as_name(self._cell("patient_id", cells)) or None,
            extra={name: as_name(cells[column]) for column, name in self.kept.items()},
        )
        for name, cell in self._number_cells(cells):
            if values := numbers_in_cell(name, cell, bool(self.settings.decimal_comma)):
                record.numbers.update(values)
            elif as_name(cell):
                record.warnings.append(f"The number '{name}' could not be read and was treated as missing.")
        return record

    def given_id(self, cells: Mapping[str, Any]) -> str:
        return as_name(self._cell("id", cells))

    def labels(self, cells: Mapping[str, Any]) -> list[str]:
        labels = []
        for column in self.roles["labels"]:
            try:
                labels += as_names(cells[column], self.settings.label_separator)
            except ValueError as error:
                raise GatitError(f"'{column}' must hold a label or a list of labels, not {error}.") from None
        return list(dict.fromkeys(labels))

    def unused_numbers(self, cells: Mapping[str, Any]) -> list[str]:
        """A warning that names the numbers in unknown columns, one of which may be a misspelt measurement."""
        names = [
            self._names[column]
            for column in self.unknown
            if not self._names[column].casefold().endswith(("_id", " id")) and _is_plain_number(cells[column])
        ]
        return [f"The model was not trained with, and did not use: {', '.join(names)}."] if names else []

    def _found(self, names: Iterable[str]) -> dict[str, str]:
        return {column: name for name in names if (column := self.find(name)) is not None}

    def _cell(self, role: str, cells: Mapping[str, Any]) -> Any:
        return next((_single(cells, column) for column in self.roles[role]), None)

    def _text(self, cells: Mapping[str, Any]) -> str:
        parts = {name: as_text(_single(cells, column)) for column, name in self.roles["text"].items()}
        if len(self.settings.text) > 1 and list(parts) != ["text"]:
            return "\n\n".join(f"{name}: {text}" for name, text in parts.items() if text.strip())
        return "".join(parts.values())

    def _number_cells(self, cells: Mapping[str, Any]) -> list[tuple[str, Any]]:
        found = [(name, cells[column]) for column, name in self.numbers.items()]
        nested = None if self.nested is None else cells[self.nested]
        if isinstance(nested, Mapping):
            renamed = self.settings.rename
            return found + [(as_text(renamed.get(name, name))[:LONGEST_NAME], cell) for name, cell in nested.items()]
        if is_nested(nested) or as_name(nested):
            raise GatitError(f"'{self.nested}' must be an object of names and values, such as {{\"pulse\": 110}}.")
        return found


def _single(cells: Mapping[str, Any], column: str) -> Any:
    if is_nested(cells[column]):
        raise GatitError(f"'{column}' must be text, not a list or an object.")
    return cells[column]


def _is_plain_number(cell: Any) -> bool:
    return not is_nested(cell) and as_text(cell).strip().lstrip("-<>").replace(",", "", 1).replace(".", "", 1).isdigit()
