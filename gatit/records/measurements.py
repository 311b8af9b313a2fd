"""Age and the vital signs: their names, units and plausible values, and how a cell becomes a number."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from numbers import Real

from gatit.records.characters import fold_characters


@dataclass(frozen=True)
class Measurement:
    """A quantity in one unit. `low` and `high` bound its plausible values in that unit."""

    name: str
    """The quantity's canonical name, whose unit is the standard one."""
    unit: str
    low: float
    high: float
    scale: float = 1.0
    offset: float = 0.0

    def to_standard(self, value: float) -> float | None:
        """The value in the standard unit, or None if it is implausible.

        No body temperature is plausible in both °C and °F, so the value tells its unit. Spreadsheets hold 98% as 0.98.
        """
        unit = self
        if self.name == CELSIUS.name:
            unit = FAHRENHEIT if value > CELSIUS.high else CELSIUS
        if self.name == SPO2.name and 0 < value <= 1:
            value *= 100
        return (value - unit.offset) / unit.scale if unit.low <= value <= unit.high else None

    def from_standard(self, value: float) -> float:
        return round(value * self.scale + self.offset, 4)

    def plausible(self, value: float) -> bool:
        return self.to_standard(value) is not None

    def in_unit(self, unit: str, scale: float, offset: float = 0.0) -> "Measurement":
        low, high = (bound * scale + offset for bound in (self.low, self.high))
        return replace(self, unit=unit, low=low, high=high, scale=scale, offset=offset)


AGE = Measurement("age", "years", 0, 125)
CELSIUS = Measurement("temperature_c", "°C", 20, 46)
FAHRENHEIT = CELSIUS.in_unit("°F", 1.8, 32)
PULSE = Measurement("pulse", "/min", 0, 320)
RESPIRATORY_RATE = Measurement("respiratory_rate", "/min", 0, 150)
SYSTOLIC = Measurement("systolic_bp", "mmHg", 0, 320)
DIASTOLIC = Measurement("diastolic_bp", "mmHg", 0, 220)
SPO2 = Measurement("spo2", "%", 0, 100)
PAIN = Measurement("pain", "0-10", 0, 10)
AGE_UNITS = {
    "y": AGE,
    "m": AGE.in_unit("months", 12),
    "w": AGE.in_unit("weeks", 365.25 / 7),
    "d": AGE.in_unit("days", 365.25),
}

_PER_MINUTE = "(bpm|(beats|breaths)?(per)?min(ute)?|次每?分钟?)?"
_PRESSURE = "(bp|(blood)?pressure)"
_TEMPERATURE = "((body)?temp(erature)?|bt|体温)(in)?(deg(rees?)?)?"
# Matched against a column's name in lower case, with only its letters and digits.
_COLUMN_NAMES = {
    AGE: "(age|年龄)(at(visit|admission))?((in)?(years?|yrs?|y)|岁)?",
    AGE_UNITS["m"]: "age(in)?(months?|mos?)|月龄|年龄月",
    AGE_UNITS["w"]: "age(in)?(weeks?|wks?)",
    AGE_UNITS["d"]: "age(in)?days?|日龄|年龄天",
    CELSIUS: f"{_TEMPERATURE}(c|celsius)?",
    FAHRENHEIT: f"{_TEMPERATURE}(f|fahrenheit)",
    PULSE: f"(pulse(rate)?|heartrate|hr|脉搏|心率|脉率){_PER_MINUTE}",
    RESPIRATORY_RATE: f"(resp(iratory|irations?)?(rate)?|respr|breathingrate|rr|呼吸(频率)?){_PER_MINUTE}",
    SYSTOLIC: f"(sys(tolic)?{_PRESSURE}|systolic|{_PRESSURE}sys(tolic)?|sbp|收缩压|高压)(mmhg)?",
    DIASTOLIC: f"(dia(s|stolic)?{_PRESSURE}|diastolic|{_PRESSURE}dia(s|stolic)?|dbp|舒张压|低压)(mmhg)?",
    SPO2: "(s[pa][o0]2|(o2|oxygen)?sat(s|uration)|(o2|oxygen)sat|pulseox(imetry)?|popct|血氧(饱和度)?)(pct|percent)?",
    PAIN: "((nrs)?pain(score|scale|level|nrs)?|疼痛评分)(010)?",
}
_COLUMN_PATTERNS = {
    measurement: re.compile(f"(patient|pt|triage|initial|admission|vitals?)?({names})")
    for measurement, names in _COLUMN_NAMES.items()
}
_CELL = re.compile(
    r"[<>≤≥~≈=约 ]*(?P<number>[-+]?(?:\d{1,3}(?: \d{3})+[.,]?\d*|[.,]?\d[\d.,]*)(?:e[-+]?\d+)?)"
    r" ?(?:/ ?10|(?![-+:])\D*)"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_LONGEST_CELL = 60


@lru_cache(maxsize=4096)
def known_measurement(column_name: str) -> Measurement | None:
    """The built-in measurement that a column's name stands for, in the unit that the name gives."""
    name = plain_name(column_name)
    return next((measurement for measurement, names in _COLUMN_PATTERNS.items() if names.fullmatch(name)), None)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Heart Rate`, `heart_rate` and `heartRate` are one name."""
    return re.sub(r"[\W_]", "", fold_characters(name).replace("℃", "c").replace("℉", "f"))


def parse_number(cell: object, decimal_comma: bool = False) -> float | None:
    """The finite number in a cell such as `36,6`, `<5` or `98%`, or None.

    `1,234` is a thousand and more, unless the file is known to write a `decimal_comma`.
    """
    if isinstance(cell, str) and not (cell.isascii() and cell.isdigit()):
        cell = _number_in(fold_characters(cell).strip(), decimal_comma)
    elif not isinstance(cell, (float, int, str, Real, Decimal)):
        return None
    try:
        number = float(cell)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _number_in(cell: str, decimal_comma: bool) -> str:
    match = _CELL.fullmatch(cell) if len(cell) <= _LONGEST_CELL else None
    number = match["number"].replace(" ", "") if match else ""
    if "," not in number:
        return number
    if _THOUSANDS.fullmatch(number) and not (decimal_comma and "." not in number):
        return number.replace(",", "")
    return number.replace(".", "").replace(",", ".")
