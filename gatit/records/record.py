"""A patient's record as given, and as the model reads it."""

from dataclasses import dataclass, field


def is_blank(text: str) -> bool:
    """Nothing but spaces and invisible characters."""
    return not any(character.isprintable() and character != " " for character in text)


@dataclass(slots=True, repr=False)  # no repr: it would put patient text into tracebacks and logs
class Record:
    id: str
    text: str = ""
    chief_complaint: str = ""
    numbers: dict[str, float] = field(default_factory=dict)
    """Finite values under the user's names; a missing one has no key."""
    labels: list[str] = field(default_factory=list)
    patient_id: str | None = None
    extra: dict[str, str] = field(default_factory=dict)
    """Columns kept on request, for slicing a report. They never reach the model."""
    warnings: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return is_blank(self.text) and is_blank(self.chief_complaint)


@dataclass(slots=True, repr=False)
class Note:
    chief_complaint: str
    text: str
    """As long as the record's text, with left-out sections turned to spaces, so that offsets stay true."""
    chief_span: tuple[int, int] | None
    """Where `text` states the chief complaint, when the record has no such field."""
    numbers: dict[str, float]
    """The model's measurements that this record gives, under the model's names and in its units."""
    warnings: list[str]
