"""The kinds of source that can be imported."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from gatit.errors import GatitError
from gatit.records.importers.codiesp import read_codiesp
from gatit.records.importers.folders import read_folders
from gatit.records.importers.mimic import read_mimic3, read_mimic4, read_mimic4_ed
from gatit.records.importers.nhamcs import read_nhamcs
from gatit.records.importers.source import Imported

IMPORTERS: dict[str, Callable[..., Imported]] = {
    "mimic3": read_mimic3,
    "mimic4": read_mimic4,
    "mimic4-ed": read_mimic4_ed,
    "nhamcs": read_nhamcs,
    "codiesp": read_codiesp,
    "folders": read_folders,
}
_DAMAGE = (ValueError, OSError, EOFError, struct.error, zlib.error, tarfile.TarError, zipfile.BadZipFile)


def import_rows(kind: str, source: Path, options: dict[str, str]) -> Imported:
    if not source.exists():
        raise GatitError(f"{source} does not exist.")
    try:
        yield from IMPORTERS[kind](source, **options)
    except _DAMAGE:  # the libraries' own messages may quote a record
        raise GatitError(f"A file in {source} is unreadable, damaged, or not as it was published.") from None
