"""Finding a table's file, and opening it whether it is local or on S3, compressed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa
from pyarrow.fs import FileType

from gatit.errors import GatitError
from gatit.storage.paths import list_files, resolve

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
}
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: io.BufferedReader(pa.CompressedInputStream(stream, "zstd")),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def find_table(folder: str, stem: str) -> str | None:
    """The folder's `stem.csv`, `stem.parquet`, `stem.jsonl.gz` or the like, in any letter case."""
    found = [path for path in list_files(folder) if _is_table_named(path, stem)]
    if len(found) > 1:
        raise GatitError(f"Both {found[0]} and {found[1]} could be meant; keep one in the folder.")
    return found[0] if found else None


@contextmanager
def open_table(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    """A file's format and its uncompressed bytes."""
    filesystem, location = resolve(path)
    try:
        with ExitStack() as stack:
            kind = filesystem.get_file_info(location).type
            if kind != FileType.File:
                raise GatitError(
                    f"{path} {'is a folder, not a file' if kind == FileType.Directory else 'does not exist'}."
                )
            stream: IO[bytes] = stack.enter_context(io.BufferedReader(filesystem.open_input_file(location), 1 << 20))
            name = PurePosixPath(location.lower())
            if name.suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                member = _only_table(archive, path)
                name, stream = PurePosixPath(member.filename.lower()), stack.enter_context(archive.open(member))
            elif name.suffix in _DECOMPRESSORS:
                name, stream = name.with_suffix(""), stack.enter_context(_DECOMPRESSORS[name.suffix](stream))
            if name.suffix not in FORMATS:
                raise GatitError(f"{path} is not named as a .csv, .tsv, .jsonl, .json, .parquet or .xlsx file.")
            yield FORMATS[name.suffix], stream
    except PermissionError:
        raise GatitError(f"You have no permission to read {path}.") from None
    except _DAMAGE:  # the libraries' own messages may quote the file
        raise GatitError(f"{path} cannot be read: it is out of reach, damaged, or not what its name says.") from None


def _is_table_named(path: str, stem: str) -> bool:
    name = PurePosixPath(path.lower())
    if name.suffix in (*_DECOMPRESSORS, ".zip"):
        name = name.with_suffix("")
    return name.stem == stem.lower() and (name.suffix in FORMATS or path.lower().endswith(".zip"))


def _only_table(archive: zipfile.ZipFile, path: str) -> zipfile.ZipInfo:
    tables = [
        member
        for member in archive.infolist()
        if PurePosixPath(member.filename.lower()).suffix in FORMATS and not member.filename.startswith("__MACOSX/")
    ]
    if len(tables) != 1:
        raise GatitError(f"{path} holds {len(tables)} tables, not one; unzip it and name the file.")
    if tables[0].flag_bits & 1:
        raise GatitError(f"{path} is protected by a password; unzip it first.")
    return tables[0]
