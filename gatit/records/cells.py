"""What a cell means, whichever format it came from."""

import ast
import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

# How databases, R, pandas and spreadsheets write an empty cell.
MISSING = frozenset({"", "NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NaT"})
LONGEST_NAME = 200
"""Characters of a column's name that count."""

_SEPARATORS = re.compile(r"[;|；\n]")
_CODE_SEPARATORS = re.compile(r"[\s,，、]+")
_CODE = re.compile(r"(?=.{3})[A-Za-z]{0,2}\d[A-Za-z\d.*+†-]*")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Chief Complaint` is `chief_complaint`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def is_nested(cell: Any) -> bool:
    return not isinstance(cell, str | bytes) and hasattr(cell, "__len__")


def as_text(cell: Any) -> str:
    """A cell as it was typed, and a missing one as `""`."""
    if isinstance(cell, float) and cell.is_integer():  # spreadsheets and pandas hold 117 as 117.0
        return str(int(cell))
    text = "" if cell is None else cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    if text in MISSING:
        return ""
    # JSON can hold half of a surrogate pair, which no tokenizer or Parquet file can.
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_name(cell: Any) -> str:
    """An id, code or name, with nothing invisible to set it apart from its twin."""
    name = " ".join(as_text(cell).replace("\0", "").split())
    if not name.isascii():
        name = unicodedata.normalize("NFC", name).strip("\u200b\ufeff")
    return "" if name in MISSING else name


def as_names(cell: Any, separator: str | None = None) -> list[str]:
    """The distinct labels or aliases in a cell, in order."""
    if isinstance(cell, Mapping):
        raise ValueError("an object")
    items = list(cell) if is_nested(cell) else _split(as_text(cell).strip(), separator)
    if any(map(is_nested, items)):
        raise ValueError("a list of lists or objects")
    return [name for name in dict.fromkeys(map(as_name, items)) if name]


def parse_json(text: str) -> Any:
    """Numbers stay as they are spelt, since the code 345.10 is not 345.1."""
    return _JSON.decode(text)


_JSON = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)


def _split(text: str, separator: str | None) -> list[Any]:
    if text[:1] + text[-1:] in ("[]", "{}") and (items := _written_list(text[1:-1])) is not None:
        return items
    if separator is not None:
        return text.split(separator) if separator else [text]
    return [name for part in _SEPARATORS.split(text) for name in _codes(part) or [part]]


def _written_list(inside: str) -> list[Any] | None:
    """The items of a list as JSON, Python, NumPy or PostgreSQL prints it."""
    with suppress(ValueError, RecursionError):
        return parse_json(f"[{inside}]")
    if not _QUOTED.sub("", inside).replace(",", "").strip():
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in _QUOTED.findall(inside)]
    return _codes(inside)


def _codes(text: str) -> list[str] | None:
    """A comma separates codes, but belongs to a name such as `Pneumonia, unspecified organism`."""
    parts = [part for part in _CODE_SEPARATORS.split(text) if part]
    return parts if all(map(_CODE.fullmatch, parts)) else None
