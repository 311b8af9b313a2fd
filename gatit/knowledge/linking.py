"""Finding a graph's entities in text, each with its offsets and status."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gatit.knowledge.cues import CUES
from gatit.knowledge.graph import Graph
from gatit.knowledge.negation import read_statuses
from gatit.knowledge.words import Phrases, base_forms, split_words, words_of

# Graphs mined from text hold such words as entities. In capitals some are abbreviations, such as ALL, and do link.
FUNCTION_WORDS = frozenset(
    """a about achieved add after again aids all also an and any are as at based be been before being both but by can
    could did difficult do
    does down during each easy else for from get go had has have he her here him his how i if in into is it its left
    less like may me more most much my new no none normal not now of off on one only or other our out over own per
    right same see she should so some such than that the their them then there these they this those to too two under
    unspecified up us use very was we well were what when which while who why will with without would yes you your
    care change condition disease disorder finding history patient problem sign symptom test therapy treated treatment
    一般 其他 其它 正常 检查 治疗 症状 疾病 医生 医院 患者 问题 情况 可以 没有""".split()
)
_FUNCTION_FORMS = frozenset(base_forms(sorted(FUNCTION_WORDS))) | {"aid"}
_OPTIONAL_WORDS = re.compile(
    r"[(\[（][^()\[\]（）]*[)\]）]|^Unspecified "
    r"| (?:unspecified(?: organism| type| site)?|NOS|not elsewhere classified)$"
)
_AILMENT = re.compile("(?![病症疗痕瘦])[疒-癶咳吐喘晕肿泻呕]")  # the sickness radical, and a few more


class Finding(NamedTuple):
    node: int
    start: int
    end: int
    status: int
    """An index into `negation.STATUSES`."""


class Reading(NamedTuple):
    findings: list[Finding]
    statuses: np.ndarray
    """[characters] uint8: the status at each character, linked or not."""


class Linker:
    """Links the longest name or alias at each place, whatever its letter case, width or inflection."""

    def __init__(self, graph: Graph) -> None:
        self._types = graph.types
        table: dict[tuple[str, ...], list[tuple[int, str]]] = {}
        for node, spelling, written in _spellings(graph):
            words = words_of(spelling)
            while words and not words[-1][0].isalnum() and words[-1] not in ")]+":
                words.pop()
            if _can_be_a_finding(words):
                table.setdefault(base_forms(words), []).append((node, " ".join(words) if written else ""))
        # `no fever` and `history of asthma` are a status and a finding, even in a graph that lists them whole.
        openings = {base_forms(opening) for opening, cue in CUES.table.items() if cue.status}
        first_words = {opening[0] for opening in openings}
        for name in [name for name in table if name[0] in first_words]:
            if name in openings or any(name[:cut] in openings and name[cut:] in table for cut in (1, 2, 3)):
                del table[name]
        self._names = Phrases(table)

    def read(self, text: str) -> Reading:
        words = split_words(text)
        forms = base_forms(words.words)
        matches = [
            (first, stop, entries)
            for first, stop, entries in self._names.find(forms)
            if stop - first > 1 or not _needs_capitals(forms[first]) or _stands_out(text, *words.span(first, stop))
        ]
        statuses = read_statuses(words, [(first, stop) for first, stop, _ in matches])
        findings = []
        for first, stop, entries in matches:
            status = statuses[first] or statuses[stop - 1]
            statuses[first:stop] = bytes([status]) * (stop - first)
            start, end = words.span(first, stop)
            nodes = [entries[0][0]] if len(entries) == 1 else self._choose(entries, " ".join(words.words[first:stop]))
            findings += [Finding(node, start, end, status) for node in nodes]
        if not any(statuses):
            return Reading(findings, np.zeros(len(text), np.uint8))
        # A word's status runs on to the next word.
        lengths = np.diff([0, *words.edges[2:-1:2], len(text)])
        return Reading(findings, np.repeat(np.frombuffer(statuses, np.uint8), lengths))

    def _choose(self, entries: list[tuple[int, str]], spelling: str) -> list[int]:
        """Of each type, the entities spelt as the text is, or else the first that differs only in form."""
        nodes = list(dict.fromkeys(node for node, written in entries if written == spelling))
        types = {self._types[node] for node in nodes}
        for node, _ in entries:
            if self._types[node] not in types:
                types.add(self._types[node])
                nodes.append(node)
        return nodes


def _spellings(graph: Graph) -> Iterator[tuple[int, str, bool]]:
    """Names and aliases as written, then without the words that no note says: `Fever, unspecified` is `fever`."""
    written = [*enumerate(graph.names), *((node, alias) for node, names in enumerate(graph.aliases) for alias in names)]
    for node, spelling in written:
        yield node, spelling.replace("_", " "), True
    for node, spelling in written:
        if (short := _OPTIONAL_WORDS.sub("", spelling)) != spelling:
            yield node, short, False


def _can_be_a_finding(words: list[str]) -> bool:
    name = "".join(words)
    if len(name) == 1:  # one Chinese character is most often a piece of another word
        return bool(_AILMENT.match(name))
    if len(words) > 1 and (FUNCTION_WORDS.issuperset(words) or name in FUNCTION_WORDS):
        return False
    return any(map(str.isalpha, name))


def _needs_capitals(form: str) -> bool:
    return form in _FUNCTION_FORMS or (len(form) == 2 and form.isascii())


def _stands_out(text: str, start: int, end: int) -> bool:
    """A short word in capitals, among words that are not."""
    around = text[max(0, start - 20) : start] + text[end : end + 20]
    return end - start <= 4 and text[start:end].isupper() and not around.isupper()
