"""The parts of a record that are worth testing as evidence. Proposing one says nothing; only rescoring does."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from gatit.features.words import is_han, split_words, stems

_HAN = r"\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]|[^\W_{_HAN}]+")
_CLAUSE = re.compile(r"\w(?:[^.,;!?\n。，；！？]|[.,](?=\d))*")
_FILLERS = frozenset(stems(split_words("a an and as at by due for in not of on or other the to with without")))


class Span(NamedTuple):
    field: str
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.field == other.field and self.start < other.end and other.start < self.end


@dataclass(repr=False, eq=False)
class Proposal:
    """Something to take out of the record: all of its spans at once, since one mention can stand in for another."""

    kind: str
    name: str
    spans: tuple[Span, ...]
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def generality(self) -> tuple[bool, int]:
        """Findings and measurements sort first, and then the narrower passages."""
        return self.kind == "text", sum(span.end - span.start for span in self.spans)

    def overlaps(self, other: "Proposal") -> bool:
        return any(own.overlaps(span) for own in self.spans for span in other.spans)


def of_findings(findings: Iterable[dict[str, Any]]) -> list[Proposal]:
    """One per entity and status, in the order of first mention."""
    proposals: dict[tuple[str, str], Proposal] = {}
    for finding in findings:
        details = {key: finding[key] for key in ("entity", "status")}
        key = finding["entity"], finding["status"]
        proposal = proposals.setdefault(key, Proposal("finding", finding["name"], (), details))
        proposal.spans += (Span(finding["field"], finding["start"], finding["end"]),)
    return list(proposals.values())


class NoteWords:
    """The words of a record's text fields, by field name."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts
        self._spans = [Span(name, *word.span()) for name, text in texts.items() for word in _WORD.finditer(text)]
        self._stems = stems(["".join(split_words(self._text(span))) or "_" for span in self._spans])

    def shared_with(self, names: Sequence[str]) -> list[Proposal]:
        """Wherever the note uses words of these names, as one proposal, if it does."""
        wanted = set(stems(split_words(" ".join(names)))) - _FILLERS
        places = [place for place, stem in enumerate(self._stems) if stem in wanted]
        runs = [
            [place for _, place in run]
            for _, run in groupby(enumerate(places), lambda item: (item[1] - item[0], self._spans[item[1]].field))
        ]
        # A lone Chinese character is seldom a word.
        runs = [run for run in runs if len(run) > 1 or not is_han(self._stems[run[0]])]
        spans = [self._spans[run[0]]._replace(end=self._spans[run[-1]].end) for run in runs]
        return [self._proposal(spans)] if spans else []

    def clauses(self, most: int) -> list[Proposal]:
        """The whole text, in about `most` pieces at most: neighbouring clauses are joined where there are too many."""
        clauses = [
            Span(name, clause.start(), clause.start() + len(clause[0].rstrip()))
            for name, text in self._texts.items()
            for clause in _CLAUSE.finditer(text)
        ]
        size = -(-len(clauses) // most)
        pieces = groupby(enumerate(clauses), lambda item: (item[1].field, item[0] // size))
        joined = ([span for _, span in piece] for _, piece in pieces)
        return [self._proposal([spans[0]._replace(end=spans[-1].end)]) for spans in joined]

    def single_words(self, clauses: Sequence[Proposal], most: int) -> list[Proposal]:
        """Each word of these clauses, if they are so short that all of them can be tried."""
        mentions: dict[str, list[Span]] = {}
        wanted: dict[str, None] = {}
        for stem, span in zip(self._stems, self._spans, strict=True):
            mentions.setdefault(stem, []).append(span)
            is_word = stem not in _FILLERS and stem.isalpha() and not is_han(stem)
            if is_word and any(span.overlaps(clause.spans[0]) for clause in clauses):
                wanted[stem] = None
            if len(wanted) > most:
                return []
        return [self._proposal(mentions[stem]) for stem in wanted]

    def _proposal(self, spans: Sequence[Span]) -> Proposal:
        phrases = {phrase.casefold(): phrase for phrase in (" ".join(self._text(span).split()) for span in spans)}
        return Proposal("text", ", ".join(phrases.values()), tuple(spans))

    def _text(self, span: Span) -> str:
        return self._texts[span.field][span.start : span.end]
