"""Records from a file, or from one mapping given by Python or over HTTP."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import islice
from typing import Any

from gatit.errors import GatitError
from gatit.records.cells import column_key
from gatit.records.columns import Layout, expected_columns, is_measurement, named_columns
from gatit.records.merging import Merges, merge_by_id, merge_neighbours
from gatit.records.record import Record
from gatit.records.tables import Row, read_rows
from gatit.settings.data import DataSettings

_ROWS_THAT_SHOW_COLUMNS = 1000  # JSON rows need not all have the same keys
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9]\d{0,2},\d{3}")
_FRACTION = re.compile(r"-?\d+([.,])\d+")


def read_records(path: str, settings: DataSettings, *, labelled: bool, keep: Sequence[str] = ()) -> Iterator[Record]:
    """Every record in order, empty ones included. A file that lacks a needed column is refused at once."""
    return iter(RecordFile(str(path), settings, labelled=labelled, keep=keep))


def record_from_mapping(mapping: Mapping[str, Any], settings: DataSettings, position: int) -> Record:
    """`position` is the id of a record that has none; files count from 1."""
    if not isinstance(mapping, Mapping):
        raise GatitError("A record must be an object with a 'text' or a 'chief_complaint'.")
    layout = Layout(mapping, settings)
    record = layout.record(mapping, position, labelled=False)
    record.warnings += layout.unused_numbers(mapping)
    return record


class MappedTable:
    """A table whose columns have been given their roles."""

    def __init__(self, path: str, settings: DataSettings, keep: Sequence[str] = ()) -> None:
        self.path, self.settings, self.keep = path, settings, keep
        with closing(self._rows()) as rows:
            top = list(islice(rows, _ROWS_THAT_SHOW_COLUMNS))
        if not top:
            raise GatitError(f"{path} has no rows of data.")
        self.layout = Layout(dict.fromkeys(column for _, cells in top for column in cells), settings, keep)
        if settings.decimal_comma is None:
            self.settings = settings.model_copy(update={"decimal_comma": self._writes_decimal_commas(top)})

    def rows(self) -> Iterator[tuple[int, Layout, dict[str, Any]]]:
        layouts: dict[tuple[str, ...], Layout] = {}
        for number, cells in self._rows():
            columns = tuple(cells)
            if columns not in layouts:
                if len(layouts) > _ROWS_THAT_SHOW_COLUMNS:
                    layouts.clear()
                layouts[columns] = Layout(columns, self.settings, self.keep)
            yield number, layouts[columns], cells

    def require(self, role: str, setting: str | None = None) -> None:
        if not self.layout.roles[role]:
            name = next(iter(named_columns(self.settings, role)), role)
            raise self._lacks(name, f"name the right one with --set data.{setting or role}=COLUMN")

    def require_named(self, *settings: str) -> None:
        for setting in settings:
            for name in named_columns(self.settings, setting):
                if self.layout.find(name) is None:
                    raise self._lacks(name, f"data.{setting} names it")

    def _writes_decimal_commas(self, top: list[Row]) -> bool:
        marks, unclear = set(), None
        for number, cells in top:
            for column in (*self.layout.numbers, *self.layout.unknown):
                if not isinstance(cell := cells.get(column), str):
                    continue
                if _THOUSANDS_OR_FRACTION.fullmatch(cell.strip()):
                    unclear = unclear or (f"row {number}: '{column}'" if column in self.layout.numbers else None)
                elif fraction := _FRACTION.fullmatch(cell.strip()):
                    marks.add(fraction[1])
        if unclear and len(marks) != 1:
            raise GatitError(
                f"{self.path}, {unclear} has a comma that could mark thousands or a fraction; "
                "add --set data.decimal_comma=true or false."
            )
        return marks == {","}

    def _lacks(self, name: str, advice: str) -> GatitError:
        return GatitError(f"{self.path} has no column '{name}' ({advice}){self._column_list()}.")

    def _column_list(self) -> str:
        """The first row of a file with no header is a patient's, so it is shown only if it reads as a header."""
        columns = self.layout.columns
        common = set(map(column_key, [*expected_columns(self.settings), "sex", "gender", "date", "hadm_id"]))
        if any(column_key(column) in common or is_measurement(column) for column in columns) and all(
            len(column) <= 60 for column in columns
        ):
            return f"; its columns are {', '.join(columns[:60])}"
        return "; no row near its top reads as a header"

    def _rows(self) -> Any:
        settings = self.settings
        return read_rows(
            self.path, expected=expected_columns(settings), encoding=settings.encoding, sheet=settings.sheet
        )


class RecordFile(MappedTable):
    """A file of records that can be read again and again without being held in memory."""

    def __init__(self, path: str, settings: DataSettings, *, labelled: bool, keep: Sequence[str] = ()) -> None:
        super().__init__(path, settings, keep)
        self.labelled = labelled
        layout = self.layout
        if not layout.roles["chief_complaint"]:
            self.require("text")
        # A file has all of the text columns that the settings name, or else stands on our standard ones.
        found = {role: list(layout.roles[role].values()) for role in ("text", "chief_complaint")}
        if any(names and names != [role] for role, names in found.items()):
            self.require_named(*(role for role, names in found.items() if names != [role]))
        if labelled:
            self.require("id" if settings.labels_table else "labels")
        for name in keep:
            if layout.find(name) is None:
                raise self._lacks(name, "check its spelling")

    def __iter__(self) -> Iterator[Record]:
        if not self.labelled:
            return (record for _, record in self._row_records())
        return self._labelled_records()

    def _labelled_records(self) -> Iterator[Record]:
        merged, repeats = self._merges
        for position, (given_id, record) in enumerate(self._row_records()):
            if position not in repeats:
                record.labels = list(self._table_labels.get(given_id) or merged.get(position) or record.labels)
                yield record

    def _row_records(self) -> Iterator[tuple[str, Record]]:
        own_labels = self.labelled and not self.settings.labels_table
        for position, (number, layout, cells) in enumerate(self.rows(), 1):
            try:
                record = layout.record(cells, position, labelled=own_labels)
            except GatitError as error:
                raise GatitError(f"{self.path}, row {number}: {error}") from None
            if not self.labelled:
                record.warnings += layout.unused_numbers(cells)
            yield layout.given_id(cells), record

    @cached_property
    def _merges(self) -> Merges:
        if not self.layout.roles["id"]:
            return merge_neighbours(record for _, record in self._row_records())
        ids = Counter(layout.given_id(cells) for _, layout, cells in self.rows())
        if self.settings.labels_table and ids.keys().isdisjoint(self._table_labels):
            raise GatitError(f"No id in {self.path} is in {self.settings.labels_table}; ids are compared as text.")
        repeated = {given_id for given_id, count in ids.items() if given_id and count > 1}
        rows = enumerate(self._row_records()) if repeated else ()
        return merge_by_id((position, record) for position, (given_id, record) in rows if given_id in repeated)

    @cached_property
    def _table_labels(self) -> dict[str, dict[str, None]]:
        settings = self.settings
        if not settings.labels_table:
            return {}
        changes = {"id": settings.labels_table_id or settings.id, "sheet": None}
        table = MappedTable(settings.labels_table, settings.model_copy(update=changes))
        table.require_named("labels", "labels_table_id")
        table.require("id", "labels_table_id")
        table.require("labels")
        labels: dict[str, dict[str, None]] = {}
        for number, layout, cells in table.rows():
            try:
                labels.setdefault(layout.given_id(cells), {}).update(dict.fromkeys(layout.labels(cells)))
            except GatitError as error:
                raise GatitError(f"{table.path}, row {number}: {error}") from None
        labels.pop("", None)
        return labels
