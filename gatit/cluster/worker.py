"""What each Ray Train worker runs. torch is imported late, since drivers and trials read this module too."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import psutil
import ray

from gatit.cluster.checkpoints import fetch_checkpoint, save_epoch
from gatit.cluster.resources import Workers
from gatit.cluster.shards import Shards
from gatit.config import Settings
from gatit.storage import paths
from gatit.storage.work import scratch_folder

if TYPE_CHECKING:
    from gatit.learning.loop import Epoch

_SECONDS_BETWEEN_STEP_REPORTS = 0.5


@dataclass(frozen=True)
class Job:
    """One model to train."""

    settings: Settings
    shards: Shards
    workers: Workers
    folder: str
    """Where its checkpoints go."""


class _Stopped(Exception):
    """The driver wants no more epochs."""


def train_worker(job: Job, mailbox: Any) -> None:
    os.environ["OMP_NUM_THREADS"] = str(job.workers.threads)
    import torch
    from ray.train import get_context
    from ray.train.collective import broadcast_from_rank_zero
    from ray.train.torch import get_device

    from gatit.learning.loop import fit

    torch.set_num_threads(job.workers.threads)
    rank, size, device = get_context().get_world_rank(), get_context().get_world_size(), get_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    last_report = 0.0

    def on_step(done: int, total: int) -> None:
        nonlocal last_report
        if rank == 0 and time.time() > last_report + _SECONDS_BETWEEN_STEP_REPORTS:
            last_report = time.time()
            mailbox.post.remote((done, total))

    def on_epoch(epoch: Epoch) -> None:
        go_on = epoch.checkpoint and ray.get(
            mailbox.ask.remote(save_epoch(job.folder, epoch.metrics, epoch.checkpoint))
        )
        if not broadcast_from_rank_zero(bool(go_on)):
            raise _Stopped

    with (
        scratch_folder() as scratch,
        _process_group(rank, size, "nccl" if device.type == "cuda" else "gloo"),
        suppress(_Stopped),
    ):
        fit(
            job.settings,
            paths.local_folder(job.shards.features),
            job.shards.train,
            job.shards.valid,
            workspace=scratch,
            device=device,
            resume=fetch_checkpoint(job.folder, scratch),
            on_epoch=on_epoch,
            on_step=on_step,
        )


@contextmanager
def _process_group(rank: int, size: int, backend: str) -> Iterator[None]:
    """Meet on the address that Ray uses. Left to Ray Train, torch would listen on every interface, with no password."""
    import torch.distributed as distributed
    from ray.train.collective import broadcast_from_rank_zero

    if size == 1:
        yield
        return
    address = ray.util.get_node_ip_address()
    for interface, entries in psutil.net_if_addrs().items():
        if any(entry.address == address for entry in entries):
            os.environ.setdefault(f"{backend.upper()}_SOCKET_IFNAME", interface)
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, 0), family=family) if rank == 0 else None
    host, port = broadcast_from_rank_zero(listener.getsockname()[:2] if listener else ("", 0))
    store = distributed.TCPStore(host, port, size, rank == 0, master_listen_fd=listener.detach() if listener else None)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
    yield
    distributed.destroy_process_group()
