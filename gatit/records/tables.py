"""The rows of a CSV, TSV, JSON Lines, Parquet or xlsx file, as people really save them."""

import csv
import io
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from gatit.errors import GatitError
from gatit.records.cells import LONGEST_NAME, as_name, column_key, parse_json
from gatit.records.files import find_table, open_table

__all__ = ["Row", "find_table", "read_rows"]

Row = tuple[int, dict[str, Any]]

MAX_LINE = 20_000_000
"""Characters in a line or cell."""
HEADER_ROWS = 30
"""How far down a header is looked for."""
_DELIMITERS = "\t,;|"


def read_rows(
    path: str,
    *,
    expected: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    encoding_setting: str = "data.encoding",
) -> Iterator[Row]:
    """Each row's number, as a spreadsheet would show it, and its cells by column.

    The header is the row that holds the most `expected` names, which also settles the separator and the sheet.
    """
    table = _Table(str(path), frozenset(map(column_key, expected)))
    misencoded = GatitError(
        f"{path} is not {encoding or 'UTF-8'} text; name its encoding with --set {encoding_setting}=NAME, "
        "such as cp1252, gb18030 or utf-16."
    )
    with open_table(table.path) as (kind, stream):
        if kind == "parquet":
            yield from table.parquet_rows(stream)
        elif kind == "workbook":
            yield from table.workbook_rows(stream, sheet)
        else:
            lines = table.lines(io.TextIOWrapper(stream, encoding or "utf-8", newline=""))
            try:
                yield from table.json_rows(lines) if kind == "json" else table.delimited_rows(lines)
            except UnicodeError:
                raise misencoded from None


class _Header(NamedTuple):
    known: int
    """How many of the expected names it has."""
    merit: int
    """Its width or, with no known name to go by, its nearness to the top."""
    row: int

    def fit(self) -> tuple[int, int]:
        return self.known, self.merit


@dataclass
class _Table:
    path: str
    expected: frozenset[str]

    def lines(self, text: IO[str]) -> Iterator[str]:
        line = text.readline(MAX_LINE).removeprefix("\ufeff")
        if "\0" in line[:2]:  # UTF-16 without its mark decodes, to letters between NULs
            raise UnicodeError
        while line:
            if len(line) >= MAX_LINE - 1:
                raise GatitError(f"{self.path} has a line of more than {MAX_LINE:,} characters.")
            yield line
            line = text.readline(MAX_LINE)

    def parquet_rows(self, stream: IO[bytes]) -> Iterator[Row]:
        batches = pq.ParquetFile(_seekable(stream)).iter_batches(2048, use_threads=False)
        yield from enumerate(chain.from_iterable(batch.to_pylist(maps_as_pydicts="lossy") for batch in batches), 1)

    def json_rows(self, lines: Iterator[str]) -> Iterator[Row]:
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        for number, line in filled:
            if line.lstrip().startswith("["):  # one array, which has to be parsed whole
                values = enumerate(self._parsed(line + "".join(lines), number), 1)
            else:
                values = enumerate([self._parsed(line, number)], number)
            for row, cells in values:
                if not isinstance(cells, dict):
                    raise GatitError(f"{self.path}, row {row}: a row must be a JSON object.")
                yield row, cells

    def delimited_rows(self, lines: Iterator[str]) -> Iterator[Row]:
        csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
        top = list(islice(lines, HEADER_ROWS))
        grids = {mark: list(csv.reader(top, delimiter=mark, skipinitialspace=True)) for mark in _DELIMITERS}
        delimiter = max(grids, key=lambda mark: self._header(grids[mark]).fit())
        header = self._header(grids[delimiter])
        # Spaces that open a note are kept, and its offsets with them, unless the header too is spaced.
        spaced = any(f"{delimiter} " in line for line in top[header.row : header.row + 1])
        reader = csv.reader(chain(top, lines), delimiter=delimiter, skipinitialspace=spaced, strict=True)
        return self._named(self._well_quoted(reader), header)

    def workbook_rows(self, stream: IO[bytes], sheet: str | None) -> Iterator[Row]:
        try:
            book = CalamineWorkbook.from_filelike(_seekable(stream))
            names = [name for name in book.sheet_names if sheet is None or column_key(name) == column_key(sheet)]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            grids = {page.name: page.to_python(skip_empty_area=False) for page in sheets}
        except CalamineError:
            raise GatitError(f"{self.path} is damaged, protected by a password, or not a workbook.") from None
        if not grids:
            raise GatitError(f"{self.path} has no sheet '{sheet}'.")
        headers = {name: self._header(grid[:HEADER_ROWS]) for name, grid in grids.items() if len(grid) > 1}
        most = max((header.known for header in headers.values()), default=0)
        best = [name for name, header in headers.items() if header.known == most]
        if len(best) > 1:
            raise GatitError(
                f"{self.path} has {len(best)} sheets that could be meant; name one with --set data.sheet=NAME."
            )
        if best:
            yield from self._named(enumerate(grids[best[0]], 1), headers[best[0]])

    def _header(self, grid: Sequence[Sequence[Any]]) -> _Header:
        """A row with one known name must also be wider than all above it, or it could be a patient's."""
        candidates, widest = [_Header(0, -HEADER_ROWS, 0)], 0
        for index, cells in enumerate(grid):
            names = [as_name(cell)[:LONGEST_NAME] for cell in cells]
            known = len(self.expected.intersection(map(column_key, names)))
            width = max((position for position, name in enumerate(names, 1) if name), default=0)
            if known > 1 or (width > widest and (known or width > 1)):
                candidates.append(_Header(known, width if known else -index, index))
            widest = max(widest, width)
        return max(candidates, key=_Header.fit)

    def _well_quoted(self, reader: Iterator[list[str]]) -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells
        except csv.Error:
            raise GatitError(
                f'{self.path}, row {number + 1}: a cell opens with a quote (") and does not end with one; '
                "quote the whole cell and double the quotes inside it."
            ) from None

    def _named(self, grid: Iterable[tuple[int, Sequence[Any]]], header: _Header) -> Iterator[Row]:
        rows = islice(grid, header.row, None)
        _, titles = next(rows, (0, []))
        columns = self._columns(titles)
        surpluses = set()  # a separator may close every row, but on some rows only it has shifted their cells
        for number, cells in rows:
            # In a table of one column, only a line with nothing at all on it is not an empty note.
            if cells == titles or not (_filled(cells) or (len(columns) == 1 and cells)):
                continue
            surpluses.add(max(len(cells) - len(titles), 0))
            overflows = len(cells) != len(titles) and _filled(cells[len(columns) :])
            if overflows or len(cells) < len(columns) or len(surpluses) > 1:
                raise self._ragged(number, header)
            yield number, dict(zip(columns, cells, strict=False))

    def _ragged(self, number: int, header: _Header) -> GatitError:
        if self.expected and not header.known:
            return GatitError(f"{self.path} has no header with the expected names in its first {HEADER_ROWS} rows.")
        return GatitError(
            f"{self.path}, row {number}: the rows differ in their number of cells; "
            "quote any cell that holds the separator or a line break, and remove lines that are not data."
        )

    def _columns(self, titles: Sequence[Any]) -> list[str]:
        names = [as_name(title) for title in titles]
        while names and not names[-1]:
            names.pop()
        columns: dict[str, None] = {}
        for position, name in enumerate(names, 1):
            if name in columns and column_key(name) in self.expected:
                raise GatitError(f"{self.path} has two columns named '{name}'; rename or remove one.")
            columns[name if name and name not in columns else f"column {position}"] = None
        return list(columns)

    def _parsed(self, text: str, first_line: int) -> Any:
        try:
            return parse_json(text.rstrip())
        except json.JSONDecodeError as error:
            raise GatitError(
                f"{self.path}, line {first_line + error.lineno - 1}, character {error.colno}: this is not valid JSON; "
                "the file must hold one object a line, or one array of objects."
            ) from None
        except RecursionError:
            raise GatitError(f"{self.path}, line {first_line}: the JSON is nested too deeply.") from None


def _filled(cells: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in cells)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    """Parquet and workbooks are read out of order, which a decompressor cannot do."""
    return stream if isinstance(stream, io.BufferedReader) and stream.seekable() else io.BytesIO(stream.read())
