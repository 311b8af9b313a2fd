"""Whether each word of a note is stated, denied, doubted, past or about a relative.

The method is that of NegEx and ConText: a cue governs the words after or before it until something ends its reach.
"""

from collections.abc import Sequence

from gatit.knowledge.cues import ABSENT, CUES, FAMILY, PAST, PRESENT, UNCERTAIN, Cue, Role
from gatit.knowledge.words import Words

STATUSES = ("present", "absent", "uncertain", "past", "family")

_REACH = 8
"""Words that a cue governs, counted afresh at each item of a list."""
_WRAPPED_LINE = 50
"""A line of this many characters may have been wrapped by an editor, not ended by its writer."""
_FINDING = Cue(Role.FINDING)
_CLAUSE_ENDS = frozenset([*".,;!?。、\n)|", ""])
_AFTER_A_VERDICT = _CLAUSE_ENDS | set("and but by on in at with after as today now so because given ( 大".split())
_BEFORE_AN_ANSWER = frozenset(":-=?(")
_ANSWERS = dict.fromkeys("no none nil negative neg denied denies absent never not 无 没 没有 否认".split(), ABSENT)
_ANSWERS |= dict.fromkeys(["n", "false", "nonereported", "nonenoted", "notpresent"], ABSENT)
_ANSWERS |= dict.fromkeys(["yes", "present", "positive", "有"], PRESENT)
_OPEN_LINE_ENDS = frozenset([",", "、", "or", "and", "of", "any", "for", "denies", "without"])


def read_statuses(words: Words, findings: Sequence[tuple[int, int]]) -> bytearray:
    """Each word's index into STATUSES. `findings` are ranges of words, in order; a cue inside one is part of a name."""
    inside = {position for first, stop in findings for position in range(first, stop)}
    events = [event for event in CUES.find(tuple(words.words)) if not (event[0] in inside and event[1] - 1 in inside)]
    if all(cue.status == PRESENT for _, _, cue in events) and _BEFORE_AN_ANSWER.isdisjoint(words.words):
        return bytearray(len(words.words))
    events += [(first, stop, _FINDING) for first, stop in findings]
    events.sort(key=lambda event: event[0])
    reader = _Reader(words)
    for first, stop, cue in events:
        reader.advance(first)
        _ACTIONS[cue.role](reader, first, stop, cue)
    reader.advance(len(words.words))
    return reader.statuses


class _Reader:
    """Walks a note's cues, punctuation and findings once. Positions count words."""

    def __init__(self, words: Words) -> None:
        self.words, self.edges = words
        self.statuses = bytearray(len(self.words))
        self.done = 0  # words before this have their status
        self.section = PRESENT  # set by a heading such as `Family history:`
        self.status = PRESENT  # of the cue in force
        self.cue_end = self.expiry = 0
        self.crosses_commas = False
        self.unused = False  # the cue in force has met no finding or separator yet
        self.heads_bullets = False  # it is a heading, and each line below it an item
        self.clause = self.list_start = self.line = 0
        self.clause_has_verb = self.clause_has_or = False

    def word(self, position: int) -> str:
        return self.words[position] if 0 <= position < len(self.words) else ""

    def mark(self, first: int, stop: int, status: int) -> None:
        self.statuses[first:stop] = bytes([status]) * (stop - first)

    def advance(self, position: int) -> None:
        if position <= self.done:
            return
        if self.section:
            self.mark(self.done, position, self.section)
        if self.status:
            self.mark(self.done, max(self.done, min(position, self.expiry)), self.status)
            if position >= self.expiry:
                self.status = PRESENT
        self.done = position

    def start_clause(self, position: int) -> None:
        self.clause = self.list_start = position
        self.clause_has_verb = self.clause_has_or = False

    def follows_cue(self, first: int) -> bool:
        return bool(self.status) and self.unused and first - self.cue_end <= 3

    def answers(self, first: int, stop: int) -> bool:
        """Reads `Cough: no` and `Fever? Yes`, but not `Lungs: no wheeze`."""
        if self.word(first - 1) not in _BEFORE_AN_ANSWER:
            return False
        status = _ANSWERS.get("".join(self.words[first:stop]))
        if status is None or not (self.word(stop) in _CLAUSE_ENDS or ":" in self.words[stop + 1 : stop + 3]):
            return False
        question = first - 1
        while question > max(self.list_start, first - _REACH) and self.words[question - 1] not in _CLAUSE_ENDS:
            question -= 1
        self.mark(question, first, status or self.section)
        self.status = PRESENT
        self.start_clause(stop)
        return True

    def forward(self, first: int, stop: int, cue: Cue) -> None:
        if self.answers(first, stop):
            return
        if cue.status in (PAST, FAMILY) and self.word(stop) == ":" and self.word(stop + 1) == "\n":
            self.section = cue.status
        elif self.words[first] == "家" and self.word(stop) in _CLAUSE_ENDS:  # 高血压家族史
            return self.backward(first, stop, cue)
        # `no history of`, `if no` and `mother has a history of` take the status of their first cue.
        chained = self.follows_cue(first) and self.status in (ABSENT, UNCERTAIN)
        if chained or (cue.status == PAST and FAMILY in (self.status, self.section)):
            self.crosses_commas |= cue.role is Role.LIST and self.words[first].isascii()
        else:
            self.status = cue.status
            self.crosses_commas = cue.role is not Role.CLAUSE and (self.words[first].isascii() or cue.role is Role.LIST)
            self.crosses_commas &= cue.status != UNCERTAIN or cue.role is Role.LIST
        self.cue_end, self.expiry, self.unused = stop, stop + _REACH, True

    def backward(self, first: int, stop: int, cue: Cue) -> None:
        if self.answers(first, stop):
            return
        if self.status in (ABSENT, FAMILY) and cue.status == PAST:  # 否认高血压病史
            return
        if self.follows_cue(first) and first == self.cue_end and self.status == ABSENT:  # `not likely`
            return
        start = self.clause
        if "and" in self.words[max(start, first - _REACH) : first] or self.clause_has_or:
            start = self.list_start
        self.mark(max(start, first - 2 * _REACH), first, cue.status)
        self.start_clause(stop)

    def either(self, first: int, stop: int, cue: Cue) -> None:
        (self.backward if self.word(stop) in _AFTER_A_VERDICT else self.forward)(first, stop, cue)

    def clause_cue(self, first: int, stop: int, cue: Cue) -> None:
        ends_clause = cue.status == UNCERTAIN and self.word(stop) in _CLAUSE_ENDS  # 肺炎不排除
        (self.backward if ends_clause else self.forward)(first, stop, cue)

    def next_word(self, first: int, stop: int, cue: Cue) -> None:
        if stop < len(self.words):
            self.advance(stop + 1)
            self.statuses[stop] = cue.status

    def previous_word(self, first: int, stop: int, cue: Cue) -> None:
        if first > self.clause and self.words[first - 1] != ":":
            self.statuses[first - 1] = cue.status
        elif self.words[first] == "(":  # `(-) fever`
            self.next_word(first, stop, cue)

    def affirm(self, first: int, stop: int, cue: Cue) -> None:
        if self.answers(first, stop):
            return
        # `No fever, cough since Monday` states a cough; `No fever, cough or rash since Monday` does not.
        if self.status == ABSENT and self.cue_end < self.clause and not self.clause_has_or:
            self.mark(self.clause, first, self.section)
            self.status = PRESENT
        self.start_clause(stop)

    def shield(self, first: int, stop: int, cue: Cue) -> None:
        if self.status == ABSENT and self.follows_cue(first):
            self.status = PRESENT

    def verb(self, first: int, stop: int, cue: Cue) -> None:
        if self.answers(first, stop):
            return
        if self.follows_cue(first) and (cue.role is Role.VERB or self.status in (ABSENT, UNCERTAIN)):
            self.crosses_commas |= self.words[first].isascii()  # `does not have a, b or c`
            self.cue_end, self.expiry = stop, stop + _REACH
        elif cue.role is Role.REPORT or self.status == ABSENT or self.word(first - 1) in (",", "and"):
            self.status = PRESENT
        self.clause_has_verb = True

    def turn(self, first: int, stop: int, cue: Cue) -> None:
        if not (self.status == FAMILY and self.words[first] in ("who", "因") and self.unused):
            self.status = PRESENT
        self.start_clause(stop)

    def conjunction(self, first: int, stop: int, cue: Cue) -> None:
        if self.words[first] == "and":
            if self.status == ABSENT and not self.crosses_commas:  # `not eating and vomiting`
                self.status = PRESENT
            if self.clause_has_verb:
                self.start_clause(stop)
        self.clause_has_or |= cue.role is Role.OR
        self.expiry, self.unused = stop + _REACH, False

    def finding(self, first: int, stop: int, cue: Cue) -> None:
        self.expiry, self.unused = stop + _REACH, False

    def comma(self, first: int, stop: int, cue: Cue) -> None:
        if not self.crosses_commas:
            self.status = PRESENT
        is_item = first - self.clause <= 3 and not self.clause_has_verb
        list_start = self.list_start if is_item else stop
        self.start_clause(stop)
        self.list_start, self.expiry, self.unused = list_start, stop + _REACH, False

    def colon(self, first: int, stop: int, cue: Cue) -> None:
        if self.follows_cue(first):  # `Denies: a, b`
            self.cue_end, self.expiry, self.crosses_commas = stop, stop + _REACH, True
            return
        self.status = PRESENT
        if self.section and first - self.line <= 5:  # the next heading
            self.section = PRESENT
            self.mark(self.line, stop, PRESENT)

    def line_end(self, first: int, stop: int, cue: Cue) -> None:
        before = self.word(first - 1)
        wrapped = self.edges[2 * first] - self.edges[2 * self.line] >= _WRAPPED_LINE and before.isascii()
        if before == "\n" and self.word(first - 2) != ":":
            self.section = PRESENT
        self.line = stop
        if before == ":":
            self.heads_bullets = self.follows_cue(first)
        if self.heads_bullets and (before == ":" or self.word(stop) in ("-", "*")):
            self.expiry = stop + _REACH
            return
        self.heads_bullets = False
        if not (before in _OPEN_LINE_ENDS or (wrapped and self.words_go_on(stop))):
            self.status = PRESENT
            self.start_clause(stop)

    def words_go_on(self, position: int) -> bool:
        """Whether a line starts with the rest of a list, as in `chills, or nausea`."""
        return self.word(position).isalpha() and not {",", "or", "."}.isdisjoint(self.words[position : position + 3])

    def full_stop(self, first: int, stop: int, cue: Cue) -> None:
        if self.words[first] == "?":
            if first == self.clause or self.word(first - 1) == ":":  # `?appendicitis`
                return self.forward(first, stop, Cue(Role.CLAUSE, UNCERTAIN))
            self.statuses[first - 1] = UNCERTAIN
            if self.word(stop) in _ANSWERS:
                self.status = PRESENT
                return
        self.status = PRESENT
        self.start_clause(stop)

    def other(self, first: int, stop: int, cue: Cue) -> None:
        self.answers(first, stop)


_ACTIONS = {
    Role.LIST: _Reader.forward,
    Role.CLAUSE: _Reader.clause_cue,
    Role.NEXT: _Reader.next_word,
    Role.BACK: _Reader.backward,
    Role.PREVIOUS: _Reader.previous_word,
    Role.EITHER: _Reader.either,
    Role.AFFIRM: _Reader.affirm,
    Role.SHIELD: _Reader.shield,
    Role.VERB: _Reader.verb,
    Role.REPORT: _Reader.verb,
    Role.TURN: _Reader.turn,
    Role.AND: _Reader.conjunction,
    Role.OR: _Reader.conjunction,
    Role.COMMA: _Reader.comma,
    Role.COLON: _Reader.colon,
    Role.LINE: _Reader.line_end,
    Role.STOP: _Reader.full_stop,
    Role.NONE: _Reader.other,
    Role.FINDING: _Reader.finding,
}
