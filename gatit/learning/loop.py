"""The training loop, the same in one process and in each worker of many."""

import math
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.hardware import keep_few_cpu_kernels
from gatit.learning.batches import Collator, token_counts
from gatit.learning.checkpoints import Progress, load_checkpoint, save_checkpoint
from gatit.learning.shards import training_batches
from gatit.learning.step import TrainingStep
from gatit.learning.validation import decide, score_shards
from gatit.learning.workers import gather, rank_and_size
from gatit.model.inputs import Knowledge
from gatit.model.kinds import build_network

_TOKENS_AT_ONCE = 16_384  # a batch of longer notes is taken in parts, which bounds memory


@dataclass
class Epoch:
    number: int
    metrics: dict[str, float]
    checkpoint: Path | None


def plan(settings: Settings, records: int) -> tuple[int, int]:
    """Batch size and epochs. Few records need small batches and more passes to make enough steps."""
    size = settings.training.batch_size or int(np.clip(2 ** round(math.log2(math.sqrt(records) / 2.5)), 8, 64))
    return size, settings.training.epochs or int(np.clip(round(24 / records**0.2), 4, 10))


def accumulate(step: TrainingStep, collate: Collator, rows: pa.Table, device: torch.device) -> Tensor:
    """This worker's share of one global batch's gradient. With no share, it still joins in, at weight zero."""
    rank, workers = rank_and_size()
    mine = np.arange(rank, len(rows), workers)
    weight = 1 / len(rows) if len(mine) else 0.0
    mine = mine if len(mine) else np.arange(1)
    parts = np.array_split(mine, min(len(mine), len(mine) * int(token_counts(rows).max()) // _TOKENS_AT_ONCE + 1))
    losses = [step.backward(collate(rows.take(part)).to(device), weight, part is parts[-1]) for part in parts]
    return torch.stack(losses).sum()


def fit(
    settings: Settings,
    features: Path,
    train_shards: list[str],
    valid_shards: list[str],
    *,
    workspace: Path,
    device: torch.device,
    resume: Path | None = None,
    on_epoch: Callable[[Epoch], None],
    on_step: Callable[[int, int], None] | None = None,
) -> None:
    """Train until the epochs or the patience run out. An epoch's checkpoint lasts until `on_epoch` returns."""
    rank, knowledge = rank_and_size()[0], Knowledge.load(features)
    keep_few_cpu_kernels()
    torch.manual_seed(settings.seed)
    network, collate = build_network(settings, knowledge, features).to(device), Collator(settings, knowledge)
    size, epochs = plan(settings, int(knowledge.records))
    steps = math.ceil(int(knowledge.records) / size)
    step = TrainingStep(network, settings, bool(knowledge.single_label), steps * epochs)
    workspace.mkdir(parents=True, exist_ok=True)
    best_file, progress = workspace / f"best-{rank}.safetensors", Progress(settings.model_dump(mode="json"))
    if resume:
        progress = load_checkpoint(resume, network, step.optimizer, best_file)

    while progress.epoch < epochs and progress.epoch - progress.best_epoch < settings.training.patience:
        # Seeding by epoch makes a resumed run the same as an unbroken one.
        rng = np.random.default_rng([settings.seed, progress.epoch])
        torch.manual_seed(int(rng.integers(2**31)) + rank)
        network.train()
        started, loss = time.perf_counter(), torch.zeros((), device=device)
        for done, rows in enumerate(training_batches(sorted(train_shards), size, rng), progress.epoch * steps):
            loss += accumulate(step, collate, rows, device)
            step.update(done)
            if on_step:
                on_step(done + 1, steps * epochs)
        metrics = {"loss": sum(gather([float(loss)])) / steps}
        metrics["records_per_second"] = int(knowledge.records) / (time.perf_counter() - started)
        if not math.isfinite(metrics["loss"]):
            raise GatitError("Training diverged; lower training.rate or training.encoder_rate.")

        shortlist = score_shards(network, settings, knowledge, sorted(valid_shards))
        # Every worker must stop at the same epoch, so all go by the first one's arithmetic.
        decided = gather([decide(shortlist, settings, knowledge)])[0]
        progress.epoch += 1
        if not progress.best or decided["validation"]["score"] > progress.best["validation"]["score"]:
            progress.best_epoch, progress.best = progress.epoch, decided
        metrics |= decided["validation"] | {"best_score": progress.best["validation"]["score"]}
        checkpoint = workspace / f"epoch-{progress.epoch}" if rank == 0 else None
        if checkpoint:
            save_checkpoint(checkpoint, progress, network, step.optimizer, best_file)
            shutil.rmtree(workspace / f"epoch-{progress.epoch - 1}", ignore_errors=True)
        on_epoch(Epoch(progress.epoch, metrics, checkpoint))
