"""What the importers share: finding a publisher's files, and reading their tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gatit.errors import GatitError
from gatit.records.cells import as_text, column_key
from gatit.records.tables import read_rows

Imported = Iterator[tuple[str, dict[str, Any]]]
"""The stem of the file that a row goes to, and the row."""
UNSPLIT = "records"


def find_files(source: Path, *patterns: str) -> list[Path]:
    """Files anywhere under `source`, in any letter case, since publishers nest their downloads."""
    files = sorted(source.rglob("*")) if source.is_dir() else [source]
    return [
        file
        for file in files
        if any(Path(file.name.lower()).match(pattern.lower()) for pattern in patterns)
        and file.is_file()
        and not file.name.startswith(".")
    ]


def find_one(source: Path, *patterns: str) -> Path:
    found = find_files(source, *patterns)
    if not found:
        raise GatitError(f"There is no {patterns[0]} in {source}.")
    if len({file.parent for file in found}) > 1:
        raise GatitError(f"{source} holds {patterns[0]} in several folders; name a folder that holds it once.")
    return found[0]


def table_rows(file: Path, columns: Sequence[str]) -> Iterator[list[str]]:
    """The cells of the given columns, as text."""
    names: list[str] = []
    for _, cells in read_rows(str(file), expected=columns):
        if not names:
            by_key = {column_key(name): name for name in cells}
            if lacking := [column for column in columns if column_key(column) not in by_key]:
                raise GatitError(f"{file} has no column '{lacking[0]}'; use the file as it was published.")
            names = [by_key[column_key(column)] for column in columns]
        yield [as_text(cells.get(name)) for name in names]
