"""What is taken from, and left out of, a note's text."""

import re
from typing import Literal

from pydantic import Field, field_validator

from gatit.settings.section import Section


class NoteSettings(Section):
    task: Literal["diagnosis", "coding"] = "diagnosis"
    """`diagnosis` leaves out the sections that state the diagnosis; `coding` reads them."""
    leave_out: list[str] = Field([])
    """Headings of further sections to leave out, such as `Hospital course`."""
    patterns: dict[str, str] = Field({})
    """Further measurements to take from the text: a name, and a regular expression whose one group is the number."""

    @field_validator("leave_out", mode="before")
    @classmethod
    def _one_heading_is_a_list(cls, headings: object) -> object:
        return [headings] if isinstance(headings, str) else headings

    @field_validator("patterns")
    @classmethod
    def _patterns_capture_one_number(cls, patterns: dict[str, str]) -> dict[str, str]:
        for name, pattern in patterns.items():
            try:
                groups = re.compile(pattern).groups
            except re.error as error:
                raise ValueError(f"'{name}' is not a regular expression ({error})") from None
            if groups != 1:
                raise ValueError(f"'{name}' needs exactly one group, around the number; write others as (?:...)")
        return patterns
