"""Which lines of a reference page are about symptoms, and which about treatment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gatit.knowledge.building.mentions import HAS_SYMPTOM, HAS_TREATMENT

GENERAL = "general"
"""The topic before any heading, and of an overview."""
OTHER = "other"

_TOPICS = {
    OTHER: r"causes?|a?etiology|risk factors?|(?:differential )?diagnos[ie]s|differentials?|considerations|prevention"
    r"|epidemiology|history|prognosis|outlook|patho\w+|mechanisms?|genetics|references|see also|external links"
    r"|further reading|society and culture|research|classification|screening|contraindications|side effects"
    r"|adverse effects|other animals|when to see a doctor|病因|鉴别诊断|诊断|检查|预防|预后|流行病学|参考文献",
    HAS_SYMPTOM: r"(?:\w+ ){0,3}(?:symptoms?|signs)(?: \w+){0,4}|clinical (?:features|presentation|manifestations)"
    r"|\w{0,4}(?:症状|表现|体征)",
    HAS_TREATMENT: r"(?:\w+ ){0,3}(?:treatments?|treated|management|therapy)(?: \w+){0,3}|medications?"
    r"|\w{0,4}治疗\w{0,2}",
    GENERAL: r"overview|summary|introduction|presentation|description|概述|简介",
}
_TOPIC_TITLES = {topic: re.compile(titles, re.IGNORECASE) for topic, titles in _TOPICS.items()}
_LINE = re.compile(r"[^\r\n]+")
_LABEL = re.compile(r"[*_ ]*([^:：]{2,40})[:：][*_ ]*")
_DEPTH = re.compile(r"#+|=+")
_NO_TITLE = re.compile(r"[:：].*\w|\b(?:include|includes|are|is|may|can)\b(?!.*(?:\?|treated))|\.$", re.IGNORECASE)


class Line(NamedTuple):
    start: int
    end: int
    topic: str
    labelled: bool
    """The line opens with its topic, as in `Symptoms: fever; cough`."""


def lines_by_topic(text: str) -> Iterator[Line]:
    topic, topic_depth = GENERAL, 0
    for line in _LINE.finditer(text):
        written = line[0].strip()
        marks = _DEPTH.match(written)
        depth = len(marks[0]) if marks else 0
        named = _topic(written) if depth or not _NO_TITLE.search(written) else None
        if depth or named:
            # Only a section's peer ends it: `Prevention` may be a part of `Management`.
            if not (0 < topic_depth < depth and topic in (HAS_SYMPTOM, HAS_TREATMENT)) and (named or topic_depth):
                topic, topic_depth = named or (topic if depth > topic_depth else GENERAL), depth
        elif (label := _LABEL.match(text, line.start(), line.end())) and (named := _topic(label[1])):
            yield Line(label.end(), line.end(), named, True)
            if label.end() == line.end():
                topic, topic_depth = named, 0
        else:
            yield Line(line.start(), line.end(), topic, False)


def _topic(title: str) -> str | None:
    if len(title) > 70 or title.startswith(("- ", "* ", "•")):
        return None
    title = " ".join(re.findall(r"[^\W_]+", title.removesuffix("[edit]")))
    return next((topic for topic, titles in _TOPIC_TITLES.items() if titles.fullmatch(title)), None)
