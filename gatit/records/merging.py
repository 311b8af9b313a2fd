"""Files with one row per label: which rows are the same record."""

from collections.abc import Iterable
from typing import NamedTuple

from gatit.records.duplicates import input_digest
from gatit.records.record import Record

_ONE_ROW_PER_LABEL_SHARE = 0.1


class Merges(NamedTuple):
    labels: dict[int, dict[str, None]]
    """All of a record's labels, by the position of its first row."""
    repeats: set[int]
    """The positions of its other rows."""


def merge_by_id(rows: Iterable[tuple[int, Record]]) -> Merges:
    """Rows with one id and the same inputs, wherever they stand. The text may be given on the first row only."""
    merges = Merges({}, set())
    first_of_inputs: dict[tuple[str, str | None, bytes], int] = {}
    first_of_id: dict[str, int] = {}
    for position, record in rows:
        if not record.is_empty:
            key = (record.id, record.patient_id, input_digest(record))
            first_of_id[record.id] = first_of_inputs.setdefault(key, position)
        first = first_of_id.get(record.id, position)
        merges.labels.setdefault(first, {}).update(dict.fromkeys(record.labels))
        if first != position:
            merges.repeats.add(position)
    return merges


def merge_neighbours(records: Iterable[Record]) -> Merges:
    """Without ids, two rows alike may be two visits. They are one only if the whole file is laid out that way."""
    merges = Merges({}, set())
    first, inputs, labels = 0, None, dict[str, None]()
    position = added = 0
    for position, record in enumerate(records):
        if len(record.labels) > 1:
            return Merges({}, set())
        key = (record.patient_id, input_digest(record))
        if key != inputs or record.is_empty:
            first, inputs, labels = position, key, dict.fromkeys(record.labels)
            continue
        added += not labels.keys() >= set(record.labels)
        labels.update(dict.fromkeys(record.labels))
        merges.labels[first] = labels
        merges.repeats.add(position)
    return merges if added > _ONE_ROW_PER_LABEL_SHARE * position else Merges({}, set())
