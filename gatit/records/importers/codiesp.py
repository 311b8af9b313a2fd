"""CodiEsp: clinical cases with ICD-10 diagnoses, in the official split."""

import re
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gatit.errors import GatitError
from gatit.records.importers.source import Imported, find_files, find_one

_PARTS = {"train": "train", "dev": "valid", "test": "test"}
_TEXT_FOLDERS = {"en": "text_files_en", "es": "text_files"}


def read_codiesp(source: Path, language: str = "en") -> Imported:
    wanted = re.compile(rf"(?:^|/)(train|dev|test)/(?:\1D\.tsv|{_TEXT_FOLDERS[language]}/([^./][^/]*)\.txt)$")
    texts: dict[tuple[str, str], str] = {}
    codes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name, content in _members(source, wanted):
        part, case = wanted.findall(name)[0]
        if case:
            texts[part, case] = content.decode("utf-8-sig").replace("\r\n", "\n").strip()
            continue
        for line in filter(str.strip, content.decode("utf-8-sig").splitlines()):
            case, _, code = line.partition("\t")
            codes[part, case.strip()][code.strip().upper()] = None
    if not codes or not codes.keys() <= texts.keys():
        raise GatitError(
            f"{source} lacks some of CodiEsp's files, such as train/trainD.tsv or the cases that it names."
        )
    for (part, case), labels in sorted(codes.items()):
        yield _PARTS[part], {"id": case, "text": texts[part, case], "labels": list(labels)}


def _members(source: Path, wanted: re.Pattern[str]) -> Iterator[tuple[str, bytes]]:
    """The wanted files of the unpacked folder, or else of the archive, which is never unpacked onto the disk."""
    if find_files(source, "trainD.tsv"):
        paths = (path for path in source.absolute().rglob("*") if wanted.search(path.as_posix()))
        yield from ((path.as_posix(), path.read_bytes()) for path in paths)
    elif (file := find_one(source, "*.zip", "*.tar.gz", "*.tgz")).suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            yield from ((name, archive.read(name)) for name in archive.namelist() if wanted.search(name))
    else:
        with tarfile.open(file) as tar:
            for member in tar:
                if member.isfile() and wanted.search(member.name) and (stream := tar.extractfile(member)):
                    yield member.name, stream.read()
