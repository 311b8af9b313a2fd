"""The progress of one model's training, in shared storage.

Ray Train's own checkpoints would need a file system object with fixed credentials, which expire in a long run.
"""

import json
import time
import uuid
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from gatit.storage import paths

_FILE = "progress.json"


@dataclass(frozen=True)
class EpochReport:
    number: int
    metrics: dict[str, float]
    time: float


@dataclass(frozen=True)
class Progress:
    epochs: list[EpochReport] = field(default_factory=list)
    checkpoint: str | None = None
    """The name of the folder with the last epoch's state and the best epoch's weights."""
    is_finished: bool = False

    @property
    def best(self) -> EpochReport:
        return max(self.epochs, key=lambda epoch: epoch.metrics["score"])


def read_progress(folder: str) -> Progress:
    if not paths.exists(paths.join(folder, _FILE)):
        return Progress()
    stored = json.loads(paths.read_text(paths.join(folder, _FILE)))
    return Progress(**stored | {"epochs": [EpochReport(**epoch) for epoch in stored["epochs"]]})


def save_epoch(folder: str, metrics: dict[str, float], checkpoint: Path) -> Progress:
    """The former checkpoint stays the valid one until this one is complete."""
    before = read_progress(folder)
    epoch = EpochReport(len(before.epochs) + 1, {name: float(value) for name, value in metrics.items()}, time.time())
    name = f"epoch-{epoch.number}-{uuid.uuid4().hex[:6]}"
    paths.copy(checkpoint, paths.join(folder, name))
    progress = _write(folder, Progress([*before.epochs, epoch], name))
    if before.checkpoint:
        paths.remove(paths.join(folder, before.checkpoint))
    return progress


def mark_finished(folder: str) -> Progress:
    return _write(folder, replace(read_progress(folder), is_finished=True))


def fetch_checkpoint(folder: str, scratch: Path) -> Path | None:
    name = read_progress(folder).checkpoint
    if name is None:
        return None
    paths.copy(paths.join(folder, name), scratch / "fetched")
    return scratch / "fetched"


def _write(folder: str, progress: Progress) -> Progress:
    paths.write_bytes(paths.join(folder, _FILE), json.dumps(asdict(progress)).encode())
    return progress
