"""How a user's files become records."""

from gatit.settings.section import Section


class DataSettings(Section):
    encoding: str | None = None
    """Encoding of text files that are not UTF-8."""
    numbers: list[str] = []
    """Columns to use as measurements, besides age and the vital signs."""
