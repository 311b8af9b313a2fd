"""Text as words with true offsets, and finding known phrases among them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

import Stemmer

from gatit.records.characters import fold_characters

Value = TypeVar("Value")

_LETTER = r"0-9a-z\u00df-\u00f6\u00f8-\u1fff\ufb00-\ufb06"
# A word, a decimal, or any other single character, Chinese included. A hyphen inside a word parts it like a space.
_WORD = re.compile(
    rf"([{_LETTER}]+(?:(?:'|(?<=\d)\.(?=\d))[{_LETTER}]+)*|\n|[^\s'-]|(?<![{_LETTER}])-|-(?![{_LETTER}]))"
)
_IRREGULAR = {"feet": "foot", "teeth": "tooth", "lice": "louse", "calves": "calf", "aids": "aids", "news": "news"}
_SINGULARS = [
    (re.compile(plural), singular)
    for plural, singular in [
        (r"(?<=[a-z]{2})sis$", "se"),
        (r"(?<=..)ies$", "y"),
        (r"(?<=..[^siu])s$", ""),
        (r"(?<=...)ae$", "a"),
        (r"(?:(?<=[ou]l)|(?<=omb|nch|ung|occ))i$", "us"),
        (r"[ao]e(?=[a-z]{2}|a$)", "e"),  # British spellings, from here on
        (r"(?<=...)our", "or"),
        (r"(?<=...)is(?=ation$|e$|ed$|ing$)", "iz"),
    ]
]
_INFLECTION = re.compile(r"(?:ing|ed|ness|e)$")


class Words(NamedTuple):
    words: list[str]
    """In lower case and half width."""
    edges: list[int]
    """Word `i` is `text[edges[2 * i] : edges[2 * i + 1]]`."""

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """The characters of the words from `first` up to `stop`."""
        return self.edges[2 * first], self.edges[2 * stop - 1]


def split_words(text: str) -> Words:
    pieces = _WORD.split(fold_characters(text))
    return Words(pieces[1::2], list(accumulate(map(len, pieces))))


def words_of(name: str) -> list[str]:
    return _WORD.findall(fold_characters(name))


class _BaseForms(dict[str, str]):
    def __missing__(self, word: str) -> str:
        if len(word) > 40:
            return word
        if len(self) > 200_000:
            self.clear()
        base = self[word] = _base_form(word)
        return base


def _base_form(word: str) -> str:
    if not word.isascii():
        word = "".join(part for part in unicodedata.normalize("NFKD", word) if not unicodedata.combining(part))
    word = word.removesuffix("'s").replace("'", "")
    if len(word) < 4 or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    for plural, singular in _SINGULARS:
        word = plural.sub(singular, word)
    # Snowball also joins `immune` with `immunization`, so its stem counts only where it removed an inflection.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return stem if len(stem) >= len(_INFLECTION.sub("", word)) - 1 else word


_BASE_FORMS = _BaseForms()


def base_forms(words: Sequence[str]) -> tuple[str, ...]:
    """One form for a word's plural, tenses, possessive, accents and British spelling."""
    return tuple(map(_BASE_FORMS.__getitem__, words))


class Phrases(Generic[Value]):
    """Finds the leftmost, longest phrases of a table in a sequence of words."""

    def __init__(self, table: dict[tuple[str, ...], Value]) -> None:
        self.table = table
        lengths: dict[tuple[str, ...], set[int]] = {}
        for phrase in table:
            lengths.setdefault(phrase[:2], set()).add(len(phrase))
        self._lengths = {opening: sorted(found, reverse=True) for opening, found in lengths.items()}
        self._first_words = {opening[0] for opening in lengths}

    def find(self, words: tuple[str, ...]) -> Iterator[tuple[int, int, Value]]:
        """Each match's first word, the word after its last, and its value."""
        table, first_words, stop = self.table, self._first_words, 0
        for first in [position for position, word in enumerate(words) if word in first_words]:
            if first < stop:
                continue
            for length in (*self._lengths.get(words[first : first + 2], ()), 1):
                phrase = words[first : first + length]
                if phrase in table:
                    stop = first + len(phrase)
                    yield first, stop, table[phrase]
                    break
