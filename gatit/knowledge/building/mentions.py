"""What an extractor gives, and the checks that hold for every extractor."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gatit.knowledge.building.pages import Page
from gatit.knowledge.cues import ABSENT, CUES, Role
from gatit.knowledge.negation import read_statuses
from gatit.knowledge.words import split_words

HAS_SYMPTOM = "has_symptom"
HAS_TREATMENT = "has_treatment"


class Span(NamedTuple):
    """A mention is offsets and not text, so it cannot fail to occur in its page."""

    start: int
    end: int
    relation: str


Extractor = Callable[[Sequence[Page]], Iterable[list[Span]]]
"""Gives the spans of each page, in order."""

# Reference pages deny in ways that notes do not.
_DENIED_AFTER = re.compile(
    r"(?: \w+)? (?:(?:is|are|was|were|should|must|do|does|has|have)(?: \w+ly)?(?: not|n't| never| no)(?: be| been)?"
    r"(?: \w+ly)? (?:recommended|indicated|effective|useful|helpful|used|given|needed|advised|help|work|occur|typical"
    r"|role|effect|benefit|an? (?:feature|symptom|sign))"
    r"|(?:is|are|be)(?: \w+ly)? (?:avoided|contraindicated|ineffective))"
    r"|无效|禁用",
    re.IGNORECASE,
)
_DENIED_BEFORE = re.compile(r"(?:\b(?:avoid|avoiding|withhold|instead of|rather than) |禁用|避免|不宜)(?:使用)?$", re.I)


def affirmed(text: str, spans: Iterable[Span]) -> list[Span]:
    """The distinct spans, in order, that the text does not negate."""
    words = split_words(text)
    statuses, starts = read_statuses(words, []), words.edges[:-1:2]
    kept = []
    for span in sorted(set(spans)):
        first = max(0, bisect_right(starts, span.start) - 1)
        opening = CUES.find(tuple(words.words[first : first + 3]))
        if not (
            statuses[first] == ABSENT
            or any(at == 0 and cue.status == ABSENT and cue.role in (Role.LIST, Role.CLAUSE) for at, _, cue in opening)
            or _DENIED_AFTER.match(text, span.end)
            or _DENIED_BEFORE.search(text, max(0, span.start - 15), span.start)
        ):
            kept.append(span)
    return kept
