"""A note's headings: the sections to leave out, and the chief complaint."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gatit.records.characters import fold_characters
from gatit.settings.notes import NoteSettings

_QUALIFIER = (
    "final|discharge|admission|admitting|primary|principal|secondary|main|other|additional|working|provisional"
    "|preliminary|presumptive|differential|clinical|ed|p(?:re|ost)-?op(?:erative)?"
)
_DIAGNOSIS = re.compile(
    rf"(?:(?<![a-z])(?:(?:{_QUALIFIER}) )*"
    r"(?:diagnos[ie]s(?:\(e?s\)|/es)?|d?dx|impressions?|icd[- ]?(?:9|10|11)?(?:-cm)?)"
    r"(?: codes?| list| name| text| \d| ?\([^()]*\)| (?:in|at|on) [a-z]+| ?(?:and|&|/) ?[a-z]+)?"
    rf"|^(?:(?:{_QUALIFIER}) )?(?:assessment(?: ?(?:and|&|/) ?[a-z]+)?|a ?[/&] ?p|imp|differential)"
    r"|(?:初步|入院|出院|门诊|临床|最终|最后|主要|其他|次要|鉴别|修正|补充|病理|[中西]医|术[前后])*"
    r"(?:诊断(?:为|结果|意见|依据|名称|及依据)?|印象|拟诊))$"
)
_EARLIER = re.compile(r"\b(?:past|prior|previous|family|history)\b|既往|家族")
_PART_OF_DIAGNOSIS = re.compile(rf"(?:{_QUALIFIER}|active|chronic|acute|[中西]医)(?: problems?| conditions?)?")
_CHIEF_COMPLAINT = re.compile(
    r"(?:(?<![a-z])(?:(?:chief|presenting|main) (?:complain(?:ts?)?|concern|problem)(?: \(cc\))?"
    r"|reason for (?:the )?(?:visit|admission|consult(?:ation)?))|(?<!\d )(?<!\w)(?:cc|c/c|c\.c\.)|主 ?诉)$"
)
_USUAL = re.compile(
    r"(?:(?<![a-z])(?:history of (?:the )?present(?:ing)? (?:illness|complaint)|hpi|pmhx?|ros|review of systems"
    r"|(?:past |medical |surgical |family |social )*history|(?:physical )?exam(?:ination)?|vitals|vital signs|labs"
    r"|allergies|(?:discharge )?(?:medications|meds|instructions|condition|disposition)|(?:brief )?hospital course"
    r"|plan|treatment|follow[- ]?up|results|imaging|findings|symptoms|subjective|objective|recommendations?)"
    r"|现病史|既往史|个人史|家族史|过敏史|体格检查|查体|辅助检查|诊疗经过|治疗|处理|处置|建议|医嘱)$"
)
_LONGEST_TITLE = 60
_LONGEST_COMPLAINT = 300
_DECORATION = " \t\r#*_=>•-[【"
_TITLE_END = re.compile(r"[:】\]\n]| - ")
_BEFORE_TITLE = re.compile(r".*(?:(?=【)|[\n。;,!?:|】\]]|\.(?:\s|(?=[^\x00-\x7f])|(?<=[a-z]{2}\.))| - )", re.DOTALL)
_TITLE = re.compile(r"[^\W\d][\w/&()'.-]*(?: [\w/&()'.-]+){0,5}")
_NUMBERING = re.compile(r"^(?:\d{1,2}[.)、]|[一二三四五六七八九十]、) ?")
_GAP = re.compile(r"[\s:*_=-]*")
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n(?![ \t\r\n]{0,20}(?:[-*•#]|\(?\d{1,2}[.)、]))")
_COMPLAINT_END = re.compile(r"[\r\n。]|(?<!\b[a-z])(?<!\babd)(?<!\b[lrp]t)\.(?:\s|$)")


class _Heading(NamedTuple):
    title: str
    start: int
    body: int
    """Where the section's first word is."""
    alone: bool
    """Nothing follows it on its line."""
    known: bool


class Sections(NamedTuple):
    text: str
    """The text with its left-out sections turned to spaces."""
    chief_span: tuple[int, int] | None


def read_sections(text: str, settings: NoteSettings) -> Sections:
    if not _TITLE_END.search(text) and text.isascii():
        return Sections(text, None)
    folded = fold_characters(text)
    named = tuple(_plain(fold_characters(title).strip(": ")) for title in settings.leave_out)
    headings = list(_headings(folded, named))
    pieces, kept_from, chief_span = [], 0, None
    for index, heading in enumerate(headings):
        if heading.start < kept_from or not heading.known:
            continue
        by_name = bool(_named_ending(heading.title, named))
        if by_name or (settings.task == "diagnosis" and _states_diagnosis(heading.title)):
            end = _section_end(folded, headings, index, by_name)
            pieces += [text[kept_from : heading.start], re.sub(r"[^\n]", " ", text[heading.start : end])]
            kept_from = end
        elif chief_span is None and _CHIEF_COMPLAINT.search(heading.title):
            chief_span = _complaint(folded, headings, index)
    return Sections("".join([*pieces, text[kept_from:]]), chief_span)


def _plain(title: str) -> str:
    return " ".join(title.replace("_", " ").split())


def _states_diagnosis(title: str) -> bool:
    return bool(_DIAGNOSIS.search(title)) and not _EARLIER.search(title)


def _headings(folded: str, named: tuple[str, ...]) -> Iterator[_Heading]:
    """Short titles before a colon, and known ones that are bracketed, alone on a line or before a dash."""
    floor = 0
    for mark in _TITLE_END.finditer(folded):
        start = max(floor, mark.start() - _LONGEST_TITLE)
        floor = mark.end()
        if before := _BEFORE_TITLE.match(folded, start, mark.start()):
            start = before.end()
        written = folded[start : mark.start()]
        title = _plain(_NUMBERING.sub("", written.strip(_DECORATION)).strip(_DECORATION))
        if not title or (mark[0] == "\n" and start and folded[start - 1] != "\n"):
            continue
        known = _known_ending(title, named)
        if mark[0] != ":" and known != title and not written.startswith(("##", "【")):
            continue
        if known and known != title and not _EARLIER.search(title):
            # The title follows other words with no stop between, as in `cough for 3 days Diagnosis: flu`.
            start, title = start + max(0, written.rfind(known)), known
        elif not known and not _TITLE.fullmatch(title):
            continue
        gap = _GAP.match(folded, mark.end(), mark.end() + 200)
        body = gap.end() if gap else mark.end()
        start += len(folded[start : mark.start()]) - len(folded[start : mark.start()].lstrip())
        yield _Heading(title, start, body, "\n" in folded[mark.start() : body], bool(known))


def _known_ending(title: str, named: tuple[str, ...]) -> str:
    match = _DIAGNOSIS.search(title) or _CHIEF_COMPLAINT.search(title) or _USUAL.search(title)
    return max(match[0] if match else "", _named_ending(title, named), key=len)


def _named_ending(title: str, named: tuple[str, ...]) -> str:
    return next((name for name in named if f" {title}".endswith(f" {name}" if name.isascii() else name)), "")


def _section_end(folded: str, headings: list[_Heading], index: int, named: bool) -> int:
    """The next heading of the same rank. A diagnosis also ends with its paragraph, unless a list goes on."""
    heading, body = headings[index], headings[index].body
    end = len(folded)
    for position in range(index + 1, len(headings)):
        later = headings[position]
        if not named and _PARAGRAPH_END.search(folded, body, later.start) and not _is_part(later):
            end = later.start
            break
        # Under a heading that has its own line, `Pneumonia: improving` is an entry and not a new section.
        if not _is_part(later) and (later.known or later.alone or not heading.alone):
            end = later.start
            break
        body = later.body
    paragraph = None if named else _PARAGRAPH_END.search(folded, body, end)
    return paragraph.start() if paragraph else end


def _is_part(heading: _Heading) -> bool:
    return bool(_PART_OF_DIAGNOSIS.fullmatch(heading.title))


def _complaint(folded: str, headings: list[_Heading], index: int) -> tuple[int, int] | None:
    start = headings[index].body
    if headings[index].title == "cc" and folded.startswith(("dr ", "dr."), start):  # a letter's copy list
        return None
    end = min(len(folded), start + _LONGEST_COMPLAINT)
    for later in headings[index + 1 : index + 4]:
        if later.known or later.start > start:
            end = min(end, later.start)
            break
    if stop := _COMPLAINT_END.search(folded, start, end):
        end = stop.start()
    length = len(folded[start:end].rstrip(" \t,;|*"))
    return (start, start + length) if length else None
