"""When two records are copies of each other."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gatit.records.record import Record

_SHORT_BYTES = 80
_COMMON_COPIES = 5


@dataclass(slots=True, repr=False)
class Outline:
    """What splitting needs to know of a record: small, and with none of its text."""

    id: str | None
    patient_id: str | None
    labels: list[str]
    digest: bytes
    is_slight: bool
    """A few words and at most one number, which two patients may well share."""
    characters: int
    date: str = ""

    @classmethod
    def of(cls, record: Record, *, has_id: bool, date: str = "") -> "Outline":
        words = (record.chief_complaint + record.text).strip()
        is_slight = len(words[:_SHORT_BYTES].encode()) < _SHORT_BYTES and len(record.numbers) < 2
        record_id = record.id if has_id else None
        return cls(record_id, record.patient_id, record.labels, input_digest(record), is_slight, len(words), date)


def input_digest(record: Record) -> bytes:
    """The same for records that agree in every input field, letter case and spacing aside."""
    texts = [" ".join(text.casefold().split()) for text in (record.chief_complaint, record.text)]
    return hashlib.blake2b("\0".join([*texts, str(sorted(record.numbers.items()))]).encode(), digest_size=12).digest()


def copy_keys(outlines: Sequence[Outline]) -> list[bytes | None]:
    """A key that copies share; None for a short, common text such as "Fever", which makes no copy."""
    copies = Counter(outline.digest for outline in outlines)
    return [None if o.is_slight and copies[o.digest] > _COMMON_COPIES else o.digest for o in outlines]
