"""A checkpoint folder: what resuming needs, and the best epoch so far. Safetensors and JSON only."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, load_model, save_file, save_model
from torch import nn
from torch.optim import Optimizer

BEST_WEIGHTS = "best.safetensors"


@dataclass
class Progress:
    settings: dict[str, Any]
    epoch: int = 0
    best_epoch: int = 0
    best: dict[str, Any] = field(default_factory=dict)
    """The best epoch's calibration, selection and validation metrics."""

    @classmethod
    def load(cls, folder: Path) -> "Progress":
        return cls(**json.loads((folder / "progress.json").read_bytes()))


def save_checkpoint(folder: Path, progress: Progress, network: nn.Module, optimizer: Optimizer, best: Path) -> None:
    """`best` is where this worker keeps the best weights between checkpoints."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if progress.best_epoch == progress.epoch:
        best.unlink(missing_ok=True)
        save_model(network, str(best))
    else:
        save_model(network, str(folder / "last.safetensors"))
    (folder / BEST_WEIGHTS).hardlink_to(best)
    state = optimizer.state_dict()["state"]
    moments = {f"{index}.{name}": value for index, values in state.items() for name, value in values.items()}
    save_file(moments, folder / "optimizer.safetensors")
    (folder / "progress.json").write_text(json.dumps(asdict(progress)), encoding="utf-8")


def load_checkpoint(folder: Path, network: nn.Module, optimizer: Optimizer, best: Path) -> Progress:
    progress = Progress.load(folder)
    load_model(network, folder / (BEST_WEIGHTS if progress.best_epoch == progress.epoch else "last.safetensors"))
    state: dict[int, dict[str, Any]] = {}
    for key, value in load_file(folder / "optimizer.safetensors").items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = value
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    best.unlink(missing_ok=True)
    shutil.copyfile(folder / BEST_WEIGHTS, best)
    return progress
