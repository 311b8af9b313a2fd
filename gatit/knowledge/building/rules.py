"""The offline extractor: a page's lists, and the noun phrases whose last word names a symptom or a treatment."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gatit.knowledge.building.lexicon import BREAKS, EMPTY_MODIFIERS, WEAK_MODIFIERS, kinds_of
from gatit.knowledge.building.mentions import HAS_SYMPTOM, HAS_TREATMENT, Span
from gatit.knowledge.building.outline import GENERAL, OTHER, Line, lines_by_topic
from gatit.knowledge.building.pages import Page

_MARKUP = re.compile(r"\[[\w ?]{1,20}\](?!\()|\]\([^()\s]{0,300}\)|</?[a-z][^<>]{0,200}>|&\w{2,8};|[\[*_`]")
_TOKEN = re.compile(r"[^\W_]{1,40}(?:[-'’][^\W_]{1,40}){0,4}|\S")
_SENTENCE = re.compile(r"(?:[^.。]|\.(?=[a-z\d,]))+")
_BULLET = re.compile(r"\s*(?:(?P<entry>[-*•])|(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]) +")
_ITEM = re.compile(r"[^\s;；,，、.。](?:[^;；,，、.。()]|\([^()]{0,80}\)|\.(?=\d))*")
_ITEM_NAME = re.compile(r"(?:(?:and|or|an?) )?(.*?)(?: [-–—] |:|\(| (?:that|which|such as|especially) |$)", re.I | re.S)
_VERBS = frozenset(["is", "are", "may", "can", "should", "but", "include"])
_SAYS = {
    HAS_SYMPTOM: re.compile(r"symptom|\bsigns?\b|characteri[sz]ed by|presents? with|manifest", re.IGNORECASE),
    HAS_TREATMENT: re.compile(r"\btreat|therap|\bmanage|prescri", re.IGNORECASE),
}
_KIND = {HAS_SYMPTOM: "symptom", HAS_TREATMENT: "treatment"}
_LIST_GAP = re.compile(r" *(?:\([^()]{0,80}\))? *(?:,|,? *(?:and|or|and/or)) +(?:an? )?")
_INTRODUCES = re.compile(r"(?:\b(?:such as|includes?|including|like|e\.g\.,?|administer|treated with):?) +$", re.I)
_GIVES = re.compile(
    r"\b(?:administer|apply|treated with|administration of|(?:place|put) (?:\w+ ){0,2}on|via"
    r"|(?:agents?|drugs?|medications?|\w+(?:ics|ants|ors|oids)),? (?:such as|like|including))(?: an?| the)? $",
    re.IGNORECASE,
)
_NEEDS_OBJECT = re.compile(r"(?:loss|lack|shortness|feelings?|sensation|level)", re.IGNORECASE)
_VAGUE = re.compile(r"\b(?:symptom|sign|patient|people|case|effect|treatment|disease|condition|dose|protocol)s?$", re.I)
_CHINESE_LIST = {
    HAS_SYMPTOM: re.compile(r"(?:表现为|症状(?:包括|有|为|是)|可?出现|伴有?|可有)([^，。；]{1,100}?)(?:等|[，。；]|$)"),
    HAS_TREATMENT: re.compile(
        r"(?:给予|[使选采服应可]用|治疗(?:包括|有|为))([^，。；]{1,100}?)(?:等|进行|治疗[，。；]|[，。；]|$)"
    ),
}
_CHINESE_ITEM = re.compile(r"[^、和或及]{2,12}")


class _Phrase(NamedTuple):
    start: int
    end: int
    named: bool
    """Its last word says what it is."""


def extract_offline(pages: Sequence[Page]) -> Iterator[list[Span]]:
    for page in pages:
        text = _MARKUP.sub(lambda markup: " " * len(markup[0]), page.text)
        spans = [span for line in lines_by_topic(page.text) for span in _line_spans(text, line, page.text)]
        yield _without_short_forms(text, spans)


def _without_short_forms(text: str, spans: list[Span]) -> list[Span]:
    """A page that names `valve surgery` goes on to call it `surgery`, which is no second treatment."""
    names = [text[span.start : span.end].lower().split() for span in spans]
    heads = {name[-1] for name in names if len(name) > 1 and not name[-1].endswith("s")}
    return [
        span
        for span, name in zip(spans, names, strict=True)
        if span.relation == HAS_SYMPTOM or len(name) > 1 or name[0] not in heads or "drug" in kinds_of(name[0])
    ]


def _line_spans(text: str, line: Line, written: str) -> Iterator[Span]:
    if line.topic == OTHER:
        return
    bullet = _BULLET.match(written, line.start, line.end)
    start = bullet.end() if bullet else line.start
    is_entry = line.labelled or (
        bullet["entry"] if bullet else line.topic == HAS_SYMPTOM and text[start : start + 1].islower()
    )
    if line.topic != GENERAL and is_entry and (items := _items(text, start, line.end, line.topic)):
        yield from (Span(first, end, line.topic) for first, end in items)
        return
    for sentence in _SENTENCE.finditer(text, start, line.end):
        for relation, says in _SAYS.items():
            if line.topic == relation or (line.topic == GENERAL and says.search(sentence[0])):
                yield from _prose_spans(text, *sentence.span(), relation)
            if line.topic in (relation, GENERAL) and not sentence[0].isascii():
                for found in _CHINESE_LIST[relation].finditer(text, *sentence.span()):
                    yield from (Span(*item.span(), relation) for item in _CHINESE_ITEM.finditer(text, *found.span(1)))


def _items(text: str, start: int, end: int, relation: str) -> list[tuple[int, int]]:
    """The items of a plain list, or nothing if the line is prose."""
    items, prose = [], 0
    for item in _ITEM.finditer(text, start, end):
        name = _ITEM_NAME.match(text, *item.span())
        words = name[1].lower().split() if name else []
        if len(words) > 6 or not (BREAKS if relation == HAS_TREATMENT else _VERBS).isdisjoint(words):
            prose += 1
        elif (
            name
            and not BREAKS.issuperset(words)
            and any(map(str.isalpha, name[1]))
            and len(name[1]) <= (80 if name[1].isascii() else 30)
        ):
            items.append((name.start(1), name.start(1) + len(name[1].rstrip())))
    return items if len(items) >= prose else []


def _prose_spans(text: str, start: int, end: int, relation: str) -> Iterator[Span]:
    """Phrases that name themselves, and the others in a list that is introduced as examples or mostly named."""
    run: list[_Phrase] = []
    for phrase in [*_phrases(text, start, end, _KIND[relation]), None]:
        if run and not (phrase and _LIST_GAP.fullmatch(text, run[-1].end, phrase.start)):
            named = sum(item.named for item in run)
            introduced = _INTRODUCES.search(text, max(start, run[0].start - 20), run[0].start)
            whole = (introduced and named) or (len(run) > 2 and 2 * named >= len(run))
            given = relation == HAS_TREATMENT and _GIVES.search(text, max(start, run[0].start - 30), run[0].start)
            for item in run:
                if item.named or (
                    (whole or (given and item is run[0])) and not _VAGUE.search(text, item.start, item.end)
                ):
                    yield Span(item.start, item.end, relation)
            run = []
        if phrase:
            run.append(phrase)


def _phrases(text: str, start: int, end: int, kind: str) -> Iterator[_Phrase]:
    """Runs of content words, cut after the last that names a `kind`."""
    run: list[re.Match[str]] = []
    for token in [*_TOKEN.finditer(text, start, end), None]:
        word = token[0].lower() if token else ""
        if token and (_is_content(word) or (word == "of" and run and _NEEDS_OBJECT.fullmatch(run[-1][0]))):
            if run or word not in WEAK_MODIFIERS:
                run.append(token)
        elif run:
            yield _phrase(run[:-1] if run[-1][0] == "of" else run, kind)
            run = []


def _is_content(word: str) -> bool:
    adverb = word.endswith("ly") and not word.endswith(("megaly", "belly", "jelly"))
    return word[:1].isalpha() and word[0] < "\u2e80" and word not in BREAKS and not adverb


def _phrase(run: list[re.Match[str]], kind: str) -> _Phrase:
    words = [token[0].lower() for token in run]
    if kind == "symptom" and ("of" in words or (words[0] in ("difficulty", "trouble") and len(run) > 1)):
        return _Phrase(run[0].start(), run[-1].end(), True)
    for last in reversed(range(len(run))):
        kinds, first = kinds_of(words[last]), last
        if kind == "treatment" and "drug" in kinds:  # a drug's name needs no modifier
            return _Phrase(*run[last].span(), True)
        while first > max(0, last - 3) and _modifies(words[first - 1], kind):
            first -= 1
        if kind in kinds or (f"{kind} noun" in kinds and not EMPTY_MODIFIERS.issuperset(words[first:last])):
            lettered = words[last].startswith("vitamin") and last + 1 < len(run) and len(words[last + 1]) <= 3
            return _Phrase(run[first].start(), run[last + lettered].end(), True)
    return _Phrase(run[max(0, len(run) - 4)].start(), run[-1].end(), False)


def _modifies(word: str, kind: str) -> bool:
    """Before a treatment, a participle is more often a verb than a part of the name."""
    participle = word.endswith(("ing", "ed")) and word.isalpha() and word not in ("lowering", "breathing", "targeted")
    verb_or_plural = word.endswith("s") and not word.endswith(("us", "ss", "is", "'s", "’s"))
    return (
        word not in WEAK_MODIFIERS and word != "of" and not verb_or_plural and not (kind == "treatment" and participle)
    )
