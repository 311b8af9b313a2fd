"""A record as the model reads it, the same in training and in serving."""

import difflib
from collections.abc import Mapping, Sequence

from gatit.records.measurements import known_measurement, plain_name
from gatit.records.numbers import numbers_in_text
from gatit.records.record import Note, Record
from gatit.records.sections import read_sections
from gatit.settings.notes import NoteSettings


def prepare_note(record: Record, settings: NoteSettings, measurements: Sequence[str]) -> Note:
    """Leave sections out, and take from the text the chief complaint and the measurements that no field gives."""
    warnings = list(record.warnings)
    text, chief_span = read_sections(record.text, settings)
    chief_complaint = read_sections(record.chief_complaint, settings).text
    stated = f"{chief_complaint}\n{text}" if chief_complaint.strip() else text
    if chief_complaint.strip():
        chief_span = None
    elif chief_span:
        chief_complaint = text[chief_span[0] : chief_span[1]]
    if not stated.strip() and not record.is_empty:
        warnings.append("All of the text is in sections that are left out, such as the diagnosis.")

    numbers = _as_measurements(record.numbers, measurements, warnings)
    if len(numbers) < len(measurements):
        numbers = _as_measurements(numbers_in_text(stated, settings), measurements, None) | numbers
    ordered = {name: numbers[name] for name in measurements if name in numbers}
    return Note(chief_complaint, text, chief_span, ordered, warnings)


def _as_measurements(
    given: Mapping[str, float], measurements: Sequence[str], warnings: list[str] | None
) -> dict[str, float]:
    """Values under the model's names and in its units. One given under the model's own name wins over an alias."""
    numbers: dict[str, float] = {}
    for name, value in given.items():
        target = name if name in measurements else measurement_for(name, measurements)
        if target is None:
            if warnings is not None:
                close = difflib.get_close_matches(name[:100], measurements, n=1)
                hint = f"; did you mean '{close[0]}'?" if close else "."
                warnings.append(f"The model was not trained with the number '{name[:100]}' and ignored it{hint}")
            continue
        source, unit = known_measurement(name), known_measurement(target)
        if source and unit:
            standard = source.to_standard(value)
            if standard is None:
                if warnings is not None:
                    bounds = f"{source.low:g} to {source.high:g} {source.unit}"
                    warnings.append(f"The number '{name}' is outside {bounds} and was treated as missing.")
                continue
            value = unit.from_standard(standard)
        if name == target or target not in numbers:
            numbers[target] = value
    return numbers


def measurement_for(name: str, measurements: Sequence[str]) -> str | None:
    """The model's name for a quantity: `temperature_f` for `temperature_c`, or `HR` for `pulse`."""
    return next((target for target in measurements if _quantity(target) == _quantity(name)), None)


def _quantity(name: str) -> str:
    known = known_measurement(name)
    return known.name if known else plain_name(name)
