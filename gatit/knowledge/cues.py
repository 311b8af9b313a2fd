"""The English and Chinese words that set a finding's status, or end the reach of those that do."""

from enum import IntEnum, auto
from itertools import product
from typing import NamedTuple

from gatit.knowledge.words import Phrases, words_of

PRESENT, ABSENT, UNCERTAIN, PAST, FAMILY = range(5)


class Role(IntEnum):
    LIST = auto()  # governs what follows, across commas: `denies`
    CLAUSE = auto()  # governs what follows, up to a comma: `not`, `无`
    NEXT = auto()  # governs the next word: `non`, `不`
    BACK = auto()  # governs its clause so far: `cannot be excluded`
    PREVIOUS = auto()  # governs the word before: `(-)`
    EITHER = auto()  # BACK at the end of a clause, LIST elsewhere: `denied`
    AFFIRM = auto()  # shows that its clause is no item of the list before it: `since`
    SHIELD = auto()  # takes a negation upon itself: no `improvement` in the cough
    VERB = auto()  # starts a new statement, unless it is what the cue governs: `has`
    REPORT = auto()  # a VERB that also turns from relatives and the past to the patient now: `presents`
    TURN = auto()  # ends every reach: `but`
    AND = auto()
    OR = auto()
    COMMA = auto()
    COLON = auto()
    LINE = auto()
    STOP = auto()
    NONE = auto()  # sets no status, unless it answers a question: `gram negative`, `Cough: N`
    FINDING = auto()


class Cue(NamedTuple):
    role: Role
    status: int = PRESENT


_RELATIVE = (
    "mother|father|mom|mum|dad|parent|parents|sister|sisters|brother|brothers|sibling|siblings|aunt|uncle|cousin"
    "|grandmother|grandfather|grandma|grandpa|grandparents|son|daughter|wife|husband|relative|relatives"
)
_CHINESE_RELATIVE = "父亲|母亲|父母|其父|其母|祖父|祖母|外祖父|外祖母|爷爷|奶奶|外公|外婆|哥哥|姐姐|弟弟|妹妹|爸爸|妈妈"
_NOT = "not|cannot|can't|cant|couldn't|unable_to"

# Phrases are parted by commas. `a|b c` stands for `a c` and `b c`, and `_` joins words within one alternative.
_PHRASES = {
    Cue(Role.LIST, ABSENT): """no, denies, deny, denying, without, w/o, neither, nor, never, nil, none, free|absence of,
        negative|neg|-ve for, no|without evidence|sign|signs of|for, rules out, denies|denied change|changes in,
        no problems|issues|trouble with, ruled out for, no longer, is|are|was|were|been negative for, 否认""",
    Cue(Role.CLAUSE, ABSENT): """not, doesn't, don't, didn't, hasn't, haven't, hadn't, isn't, wasn't, aren't, weren't,
        doesnt, dont, didnt, 无, 未, 没, 没有, 不伴, 不再, 不存在, 不考虑, 不支持, 已排除, 可排除, 从不, 不是""",
    Cue(Role.NEXT, ABSENT): "non, 不, 非",
    Cue(Role.EITHER, ABSENT): "denied, negative, neg, -ve, absent, ruled out, excluded, 排除",
    Cue(Role.BACK, ABSENT): """not|never present|seen|found|noted|detected|observed|identified|reported|elicited,
        none reported|noted, not appreciated|evident|demonstrated,
        is|are|was|were|been denied|negative|absent|excluded|ruled_out, 阴性""",
    Cue(Role.PREVIOUS, ABSENT): "(-), free",
    Cue(Role.LIST, UNCERTAIN): f"""{_NOT} exclude|rule_out, rule out, r/o, to exclude, if, unless, in case of, whether,
        should he|she|you|they|there|the_patient, return|watch|monitor|observe|evaluate|assess|look|precautions for,
        watch out for, risk of|for, possibility|suspicion|question of|for, concern|concerns|concerning|worrisome for,
        suspicious|suggestive for|of, differential|ddx includes, to prevent""",
    Cue(Role.CLAUSE, UNCERTAIN): """possibly, probably, perhaps, maybe, may|might|could be|have|represent|develop,
        might, suspect, consider, query, presumed, presumably, suggests, suggesting, evaluation|screening|workup for,
        not sure|certain|clear, unsure, 不|未|不能|不可|无法|难以|待|需|以 排除|除外, 考虑, 怀疑, 疑似, 疑为,
        疑诊, 疑有, 如果, 若, 如有, 如出现, 一旦, 是否, 是不是, 有无, 有没有, 会不会, 警惕, 预防,
        担心, 也许, 不确定""",
    Cue(Role.EITHER, UNCERTAIN): """possible, probable, suspected, likely, unlikely, questionable, doubtful, equivocal,
        可能, 可疑""",
    Cue(Role.BACK, UNCERTAIN): f"""{_NOT} excluded|ruled_out|be_excluded|be_ruled_out|been_excluded|been_ruled_out,
        to|should|must be ruled_out|excluded, is|was|are|were suspected|possible|considered|uncertain,
        待排, 待除外, 可能性, 可能性大""",
    Cue(Role.PREVIOUS, UNCERTAIN): "吗, (?)",
    Cue(Role.LIST, PAST): """history|hx of, h/o, hx, pmh, pmhx, psh, past|medical|surgical|personal history, s/p,
        past medical|surgical history, history significant|notable for, status post, 既往, 既往史""",
    Cue(Role.CLAUSE, PAST): """previous, prior, previously, former, formerly, remote, childhood,
        used to, recovered from, 曾, 曾经, 以前, 小时候""",
    Cue(Role.BACK, PAST): """in the past, as a child, in childhood, year|years ago, is|has|have|had|now resolved,
        病史, 史, 已愈, 已治愈, 已痊愈""",
    Cue(Role.EITHER, PAST): "resolved",
    Cue(Role.LIST, FAMILY): f"family history|hx, family history|hx of, fh, fhx, {_RELATIVE}, 家族史",
    Cue(Role.CLAUSE, FAMILY): f"{_CHINESE_RELATIVE}, 家族中, 家族有, 家中有",
    Cue(Role.BACK, FAMILY): f"in his|her|the|my|their|a {_RELATIVE}|family, in {_RELATIVE}",
    Cue(Role.AFFIRM): """present, positive, yes, (+), since, started, began, persists, persisting, continues, remains,
        worse, hours, days, weeks, x1|x2|x3|x4|x5, twice, 阳性, 天, 小时""",
    Cue(Role.SHIELD): """improvement, improved, improving, improve, better, relief, relieved, resolution, resolving,
        resolve, change|changes|increase|decrease|reduction in, worsening of, response|respond|responding to, help,
        helped, helping, stop, stopped, control, controlled, tolerate, cause|reason|explanation for|of, doubt,
        好转, 缓解, 改善, 减轻, 加重, 诱因, 原因, 效, 退, 消退""",
    Cue(Role.VERB): """has, have, had, having, with, he, she, i, there is|are|was|were, develop, develops, developed,
        experience, experiences, experiencing, feel, feels, show, shows, showed, reveal, reveals, revealed,
        有, 伴, 伴有, 出现""",
    Cue(Role.REPORT): """report, reports, reported, reporting, complain, complains, complained, complaining, c/o, says,
        said, states, stated, notes, noticed, thinks, brought, brings, endorse, endorses, admits, admitted, presents,
        presented, presenting, present with, comes, came, here, now, currently, patient|pt|child|baby has|is|was,
        诉, 说, 代诉, 发现, 现, 目前, 现在, 今, 患者, 患儿""",
    Cue(Role.TURN): """but, however, although, though, except, apart|aside from, other than, whereas, yet, who, which,
        because, due|secondary to, despite, still, only, just, positive for, +, until, 但, 但是, 然而, 却, 仅,
        只是, 只有, 就是, 不过, 仍, 因, 而""",
    Cue(Role.AND): "and, &, 和, 及, 与, 、, /",
    Cue(Role.OR): "or, 或",
    Cue(Role.COLON): ":",
    Cue(Role.STOP): ". , ;, !, ?, 。, •",
    Cue(Role.NONE): f"""gram|triple|rh|false negative, not only, not_yet, whether or not, with or without, prior to,
        free air|fluid|t4|t3|wall|flap, hour|hours|day|days|week|weeks|month|months|year|years|recent history|hx of,
        history of present|presenting|the_present illness|complaint, per|by|with|to|from {_RELATIVE}, as if,
        by|with|to|from his|her|the|my|their {_RELATIVE}, not resolved, 现病史, 无力, 无法, 无论, 无意, 无痛性,
        无菌, 无名指, 不适, 不停, 不断, 不时, 不久, 不慎, 不明, 不佳, 不振, 不良, 不全, 不止, 不了, 不好, 不住,
        不是很, 没 力气|精神|胃口|劲, 没有 力气|精神|胃口, 非常, 未成年, 今后, 表现, 所有, 原因不明,
        既往体健, my|our son|daughter, n, false""",
}


def _table() -> dict[tuple[str, ...], Cue]:
    table: dict[tuple[str, ...], Cue] = {(",",): Cue(Role.COMMA), ("\n",): Cue(Role.LINE)}
    for cue, phrases in _PHRASES.items():
        for phrase in phrases.split(","):
            for parts in product(*(part.split("|") for part in phrase.split())):
                table[tuple(words_of(" ".join(parts).replace("_", " ")))] = cue
    return table


CUES = Phrases(_table())
