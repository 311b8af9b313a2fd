"""What is taken from, and left out of, a note's text."""

from typing import Literal

from gatit.settings.section import Section


class NoteSettings(Section):
    task: Literal["diagnosis", "coding"] = "diagnosis"
    """`diagnosis` leaves out the sections that state the diagnosis; `coding` reads them."""
