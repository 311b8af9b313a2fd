"""Notes and names as stemmed words, or as characters and their pairs in Chinese."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import Stemmer

from gatit.arrays import owners
from gatit.knowledge.linking import Reading
from gatit.records.record import Note

_HAN = r"\u3400-\u9fff"
_WORD = rf"[{_HAN}]|[^\W_{_HAN}]+"
_WORD_OR_CLAUSE_END = re.compile(rf"{_WORD}|[;\n。；！？]|[.!?](?!\d)")
_CLAUSE_ENDS = frozenset(";\n。；！？.!?")
_WORDS = re.compile(_WORD)
_local = threading.local()


def _stemmer() -> Stemmer.Stemmer:
    if not hasattr(_local, "stemmer"):  # a stemmer must not be shared between threads
        _local.stemmer = Stemmer.Stemmer("english", 50_000)
    return _local.stemmer


def split_words(text: str) -> list[str]:
    return _WORDS.findall(unicodedata.normalize("NFKC", text).lower())


def stems(words: list[str]) -> list[str]:
    return _stemmer().stemWords(words)


def is_han(word: str) -> bool:
    return "\u3400" <= word[0] <= "\u9fff"


@dataclass(repr=False)
class Words:
    """Every word of some records, in order."""

    stems: list[str]
    record: np.ndarray
    clause: np.ndarray
    """Counted across the records."""
    status: np.ndarray
    is_chief: np.ndarray
    records: int


def read_words(notes: Sequence[Note], readings: Sequence[tuple[Reading, Reading]]) -> Words:
    """`readings` are of each note's chief complaint and text."""
    pieces: list[str] = []
    statuses, chief_flags, lengths = [], [], []
    for note, pair in zip(notes, readings, strict=True):
        before = len(pieces)
        chief_spans = (0, len(note.chief_complaint)), note.chief_span or (0, 0)
        for text, reading, (start, end) in zip((note.chief_complaint, note.text), pair, chief_spans, strict=True):
            matches = list(_WORD_OR_CLAUSE_END.finditer(text))
            if matches:
                offsets = np.array([match.start() for match in matches] + [0])
                found = [match.group().lower() for match in matches]
                pieces += found if text.isascii() else [unicodedata.normalize("NFKC", piece) for piece in found]
                pieces.append(".")
                statuses.append(reading.statuses[offsets])
                chief_flags.append((start <= offsets) & (offsets < end))
        lengths.append(len(pieces) - before)
    ends = np.array([piece in _CLAUSE_ENDS for piece in pieces], bool)
    return Words(
        stems([piece for piece in pieces if piece not in _CLAUSE_ENDS]),
        owners(np.array(lengths, int))[~ends],
        np.unique(np.cumsum(ends)[~ends], return_inverse=True)[1],
        np.concatenate([np.zeros(0, np.uint8), *statuses])[~ends],
        np.concatenate([np.zeros(0, bool), *chief_flags])[~ends],
        len(notes),
    )
