"""Where a run happens and where its results go."""

from pydantic import Field

from gatit.settings.section import Section


class ClusterSettings(Section):
    workers: int | None = Field(None, ge=1)
    """Training processes. By default one per GPU, or one where there is none."""
