"""Age, the vital signs and the user's own measurements, as a note states them in English or Chinese."""

import re
from collections.abc import Iterator

from gatit.records.characters import fold_characters
from gatit.records.measurements import (
    AGE,
    AGE_UNITS,
    CELSIUS,
    DIASTOLIC,
    PAIN,
    PULSE,
    RESPIRATORY_RATE,
    SPO2,
    SYSTOLIC,
    known_measurement,
    parse_number,
)
from gatit.settings.notes import NoteSettings

# Each number is judged by the few characters before and after it, so the cost follows the count of numbers.
_CONTEXT = 48
_NUMBER = re.compile(r"\d(?:(?<![\d.]\d)|(?<=\D\.\d))\d{0,2}(?:\.\d{1,2}|,\d(?![\d/]))?(?![.,]?\d{3}(?!/)|\.?\d)")
_WORD = re.compile(r"[a-z]+(?:[o0]?2(?!\d))?|°[cf]|[^\s:=()\[\]*~'\"-]")
_LINKS = frozenset("of is was were at to up about around approximately now today currently measured rated as".split())
_LINKS |= frozenset("reading max mmhg bpm % °c °f ℃ ℉ 为 是 达 约 在 至 到 最 高 升 值".split())
_LABELS = {
    "age": "age, aged, 年 龄",
    "temperature": "t, temp, temp ., temperature, tmax, tm, bt, fever, fevers, febrile, 体 温, 发 热, 发 烧, 烧, 热 峰",
    "pulse": "hr, pulse, pulse rate, heart rate, 脉 搏, 心 率, 脉 率",
    "breathing": "rr, resp, resps, resp rate, respiration, respirations, respiratory rate, 呼 吸, 呼 吸 频 率",
    "pressure": "bp, b / p, b . p ., nibp, blood pressure, arterial pressure, 血 压",
    "systolic": "sbp, systolic, systolic bp, systolic pressure, systolic blood pressure, 收 缩 压, 高 压",
    "diastolic": "dbp, diastolic, diastolic bp, diastolic pressure, diastolic blood pressure, 舒 张 压, 低 压",
    "saturation": "spo2, sp02, sao2, sat, sats, satting, saturating, saturation, saturations, pulse ox, oximetry, "
    "血 氧, 氧 饱 和 度, 指 脉 氧",
    "pain": "pain",
    "pain score": "pain score, pain scale, pain level, nrs, vas, 疼 痛 评 分",
    "p": "p",
    "r": "r",
    "": "fetal heart rate, fetal hr, 胎 心 率, transferrin saturation, iron saturation, gestational age, bone age",
}
_LABEL_OF = {tuple(words.split()): label for label, names in _LABELS.items() for words in names.split(", ")}
_LAST_WORDS = frozenset(words[-1] for words in _LABEL_OF)

_OTHER_UNIT = re.compile(
    r" ?(?:(?:[mcµμ]?[gml]|mcg|kg|ms|mmol|meq|cc|iu|units?|h|hrs?|hours?|mins?|minutes?|d|days?|weeks?|months?"
    r"|years?|times|am|pm)(?![a-z]|/?\d|:| \d|/[oc]\b| arm)|[天日周月年]|个月|小时|分钟|[/:]\d)"
)
_DEGREES = re.compile(r" ?(?:[℃℉]|(?:°|deg(?:rees?)?) ?(?:c|f|celsius|fahrenheit)(?![a-z])|摄氏度)")
_OVER = re.compile(r" ?(?:/|over) ?(\d{2,3})(?![\d/])( ?(?:mm ?hg|毫米汞柱))?")
_OUT_OF_TEN = re.compile(r" ?(?:/|out of) ?10(?![\d/])(,? (?:[a-z]+ ){0,2}pain)?")
_BEATS = re.compile(r" ?(?:bpm|beats)(?![a-z])")
_BREATHS = re.compile(r" ?breaths ?(?:/|per|a) ?min")
_ROOM_AIR = re.compile(r" ?% ?(?:on )?(?:ra|room air)(?![a-z])")
_OLD = re.compile(
    r"[ -]?(?:(?P<unit>y(?:ea)?r|mo(?:nth)?|w(?:ee)?k|day)s?[ -](?:old|of age)(?! (?:wound|scar|injury|rash|cut))"
    r"|y[./]?o[mf]?(?![a-z])|周?岁(?![时起那开以])(?:(?P<half>半)|零?(?P<months>\d\d?)个?月)?|个?(?P<chinese>[月日天])[龄大](?![便小]))"
)
_AGE_UNIT = re.compile(
    r"[ -]?(?:(y|mo|w|d)(?:ears?|rs?|nths?|s|eeks?|ks?|ays?)?(?![a-z])|个?([月天日])|(周)(?!岁)|(岁))"
)
_SEX = re.compile(r" ?[mf](?![a-z])")
_CHINESE_AGE_UNITS = {"岁": "y", "月": "m", "周": "w", "日": "d", "天": "d"}
_ANOTHER_AGE = re.compile(
    r"(?:\b(?:at|since|from|until|by|under|over|his|her|their|has an?|when \w+ was)(?: the)?(?: age(?: of)?)?"
    r"|\b(?:mother|father|brother|sister|wife|husband|died)\b[^.;\n]{0,12}|[父母][^。,;\n]{0,4}|[自于从]) ?$"
)
_SUPPOSED = re.compile(r"(?:\b(?:if|target|goal|keep|maintain)\b|如果|若|目标)[^.,;。\n]*$")
# A note's numbers carry no column name to vouch for them, so their ranges are narrower than a cell's.
_WHOLE_NUMBERS = {
    "pulse": (PULSE, 20, 320),
    "p": (PULSE, 30, 250),
    "breathing": (RESPIRATORY_RATE, 4, 100),
    "r": (RESPIRATORY_RATE, 8, 70),
    "systolic": (SYSTOLIC, 40, 320),
    "diastolic": (DIASTOLIC, 20, 220),
}


def numbers_in_text(text: str, settings: NoteSettings) -> dict[str, float]:
    """The first plausible value of each measurement, under its canonical name and in its standard unit."""
    numbers: dict[str, float] = {}
    for name, value, _, _ in stated_numbers(text, settings):
        numbers.setdefault(name, value)
    return numbers


def stated_numbers(text: str, settings: NoteSettings) -> Iterator[tuple[str, float, int, int]]:
    """Every statement of a measurement: its name, its value, and where its digits start and end."""
    folded = fold_characters(text)
    for name, pattern in settings.patterns.items():
        known = known_measurement(name)
        for match in [*re.finditer(pattern, text, re.IGNORECASE)] or re.finditer(pattern, folded, re.IGNORECASE):
            number = parse_number(match[1])
            if number is not None and known:
                number = known.to_standard(number)
            if number is not None:
                yield known.name if known else name, round(number, 4) if known else number, *match.span(1)
    among_vitals = False
    for match in _NUMBER.finditer(folded):
        start, end = match.span()
        before, after = folded[max(0, start - _CONTEXT) : start], folded[end : end + _CONTEXT]
        for name, value in _readings(float(match[0].replace(",", ".")), before, after, among_vitals):
            among_vitals |= name != AGE.name
            if name == DIASTOLIC.name and (over := _OVER.match(after)):
                start, end = end + over.start(1), end + over.end(1)
            if not _SUPPOSED.search(before):
                yield name, round(value, 4), start, end


def numbers_in_cell(column: str, cell: object, decimal_comma: bool = False) -> dict[str, float]:
    """A measurement cell's values. It may name its own unit (`6 months`) or hold two pressures (`150/95`)."""
    if isinstance(cell, str) and not cell.isdigit():
        if is_blood_pressure(column):
            return numbers_in_text(f"bp {cell}", NoteSettings())
        known = known_measurement(column)
        if known and known.name == AGE.name and _AGE_UNIT.search(fold_characters(cell)):
            years = numbers_in_text(f"age {cell}", NoteSettings()).get(AGE.name)
            return {} if years is None else {column: known.from_standard(years)}
    number = parse_number(cell, decimal_comma)
    return {} if number is None else {column: number}


def is_blood_pressure(column: str) -> bool:
    """Whether a column holds both pressures, which `numbers_in_cell` gives as `systolic_bp` and `diastolic_bp`."""
    return known_measurement(column) is None and _label(fold_characters(column).replace("_", " ")) == "pressure"


def _label(before: str) -> str:
    words = _WORD.findall(before)
    while words and words[-1] in _LINKS:
        words.pop()
    if words and words[-1] in _LAST_WORDS and words[-2:] != ["/", "hr"]:
        for length in (4, 3, 2, 1):
            if (name := tuple(words[-length:])) in _LABEL_OF:
                return _LABEL_OF[name]
    return ""


def _readings(value: float, before: str, after: str, among_vitals: bool) -> Iterator[tuple[str, float]]:
    label = _label(before)
    over = _OVER.match(after)
    if over and (label == "pressure" or over[2]) and 40 <= value <= SYSTOLIC.high and 15 <= int(over[1]) < value:
        yield SYSTOLIC.name, value
        yield DIASTOLIC.name, float(over[1])
    elif scale := _OUT_OF_TEN.match(after):
        if (label.startswith("pain") or scale[1]) and value <= PAIN.high and not before.endswith((" on ", "since ")):
            yield PAIN.name, value
    elif (years := _age(value, label, before, after)) is not None:
        yield AGE.name, years
    elif _DEGREES.match(after) or (label == "temperature" and not _OTHER_UNIT.match(after)):
        tenths = re.match(r"度(\d)(?!\d)", after)  # 38度5
        celsius = CELSIUS.to_standard(value + (int(tenths[1]) / 10 if tenths else 0))
        if celsius and celsius >= (25 if label == "temperature" else 34):
            yield CELSIUS.name, celsius
    elif label == "saturation" or _ROOM_AIR.match(after):
        if 40 <= value <= SPO2.high and not _OTHER_UNIT.match(after):
            yield SPO2.name, value
    elif label == "pain score":
        if value <= PAIN.high and not _OTHER_UNIT.match(after):
            yield PAIN.name, value
    else:
        label = label or ("pulse" if _BEATS.match(after) else "breathing" if _BREATHS.match(after) else "")
        if label in _WHOLE_NUMBERS and value.is_integer() and not _OTHER_UNIT.match(after):
            measurement, low, high = _WHOLE_NUMBERS[label]
            # A lone P or R is a vital sign only beside others: `p53` and `R 10 mm` are not.
            if low <= value <= high and (len(label) > 1 or among_vitals or after.lstrip().startswith("次")):
                yield measurement.name, value


def _age(value: float, label: str, before: str, after: str) -> float | None:
    if old := _OLD.match(after):
        unit = old["unit"] or old["chinese"] or "y"
        value += 0.5 if old["half"] else int(old["months"] or 0) / 12
    elif label == "age":
        given = _AGE_UNIT.match(after)
        unit = given[given.lastindex or 0] if given else "y"
    elif not before.strip() and _SEX.match(after) and value < 96 and value.is_integer():
        unit = "y"
    else:
        return None
    return None if _ANOTHER_AGE.search(before) else AGE_UNITS[_CHINESE_AGE_UNITS.get(unit, unit[0])].to_standard(value)
