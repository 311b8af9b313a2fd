"""Where a run happens and where its results go."""

from pydantic import Field

from gatit.settings.section import Section


class ClusterSettings(Section):
    workers: int | None = Field(None, ge=1, le=1024)
    """Training processes. By default one per GPU, or one where there is none; in a sweep, one per trial."""
    gpu: bool | None = None
    """Whether each worker takes a GPU. By default it does where the cluster has any."""
    cpus_per_worker: float | None = Field(None, ge=0.1)
    """CPUs that a worker reserves and computes on. By default the workers divide the cluster's among them."""
    storage: str | None = None
    """A folder that all nodes share, for shards and checkpoints. By default `GATIT_STORAGE`, or else `GATIT_HOME`."""
    max_failures: int = Field(3, ge=0)
    """How often training goes on from its last checkpoint after a worker or node is lost."""
