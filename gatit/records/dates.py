"""Putting a column of dates in order, without guessing between day and month."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from gatit.errors import GatitError

_TIME = re.compile(r"[ T,]+\d{1,2}:\d\d.*")
_PUNCTUATION = re.compile(r"[\s./,年月日-]+")
_NUMBER = re.compile(r"\d{4,}(\.0+)?|\d{5}\.\d+")
_CODES = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DD": "%d"}
_FORMATS = ("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")


def day_numbers(dates: Sequence[str], column: str, date_format: str | None) -> list[float]:
    """Numbers in the order of the dates, which must all be written in one way."""
    if "" in dates:
        raise GatitError(f"'{column}' is empty in {dates.count(''):,} records, so they cannot be split by date.")
    if date_format is None and all(map(_NUMBER.fullmatch, dates)):  # years, or a spreadsheet's serial numbers
        return [float(date) for date in dates]
    days = {date: _spaced(_TIME.sub("", date)) for date in set(dates)}
    formats = [*_FORMATS, *_NAMED_MONTHS]
    if date_format:
        formats = [_spaced(re.sub("|".join(_CODES), lambda code: _CODES[code[0].upper()], date_format, flags=re.I))]
    readings = []
    for form in formats:
        with suppress(ValueError, re.error):
            readings.append({day: datetime.strptime(day, form).toordinal() for day in set(days.values())})
    if not readings or any(reading != readings[0] for reading in readings):
        problem = "could be day first or month first" if readings else "are not all written in one known way"
        raise GatitError(f"The dates in '{column}' {problem}; say how, as in --set data.date_format=DD/MM/YYYY.")
    return [readings[0][days[date]] for date in dates]


def _spaced(date: str) -> str:
    return _PUNCTUATION.sub(" ", date).strip()
