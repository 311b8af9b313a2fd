"""One folder of text files per diagnosis."""

from pathlib import Path
from typing import Any

from gatit.errors import GatitError
from gatit.records.cells import as_name
from gatit.records.importers.source import UNSPLIT, Imported, find_files

_PARTS = {"train": "train", "valid": "valid", "validation": "valid", "val": "valid", "dev": "valid", "test": "test"}


def read_folders(source: Path, encoding: str | None = None) -> Imported:
    """`SOURCE/DIAGNOSIS/*.txt`, or the same under `train`, `valid` and `test`."""
    folders = _subfolders(source)
    if folders and all(folder.name.lower() in _PARTS for folder in folders):
        for folder in folders:
            yield from _read_part(_PARTS[folder.name.lower()], folder, source, encoding)
    else:
        yield from _read_part(UNSPLIT, source, source, encoding)


def _read_part(part: str, root: Path, source: Path, encoding: str | None) -> Imported:
    """A file with the same name and text in several folders is one record with several labels."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for folder in _subfolders(root):
        for file in find_files(folder, "*.txt", "*.text", "*.md"):
            try:
                text = file.read_text(encoding or "utf-8").removeprefix("\ufeff").strip()
            except UnicodeError:  # a file's name may be a patient's
                raise GatitError(
                    f"A file in {folder} is not {encoding or 'UTF-8'} text; name its encoding with --encoding."
                ) from None
            except LookupError:
                raise GatitError(f"There is no encoding '{encoding}'.") from None
            identity = as_name(file.relative_to(source).with_suffix("").as_posix())
            row = rows.setdefault((file.stem, text), {"id": identity, "text": text, "labels": []})
            if as_name(folder.name) not in row["labels"]:
                row["labels"].append(as_name(folder.name))
    return ((part, row) for row in rows.values())


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if path.is_dir() and not path.name.startswith((".", "__"))]
