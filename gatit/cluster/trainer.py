"""One model's training under Ray Train, seen from the driver as a stream of epochs."""

import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig, WorkerGroupError
from ray.train.backend import Backend, BackendConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from gatit.cluster.checkpoints import EpochReport, Progress, mark_finished, read_progress
from gatit.cluster.embedded import is_embedded, on_this_node
from gatit.cluster.mailbox import Mailbox
from gatit.cluster.worker import Job, train_worker
from gatit.errors import GatitError

_SECONDS_BEFORE_NOTICE = 60


def train_epochs(job: Job, on_step: Callable[[int, int], None] | None = None) -> Generator[EpochReport, None, None]:
    """The stored epochs, then new ones. Workers wait between epochs, and closing the stream ends them in good order.

    Killing them instead, as Tune does to a function trial, leaks their resources on a Ray without a dashboard.
    """
    progress = read_progress(job.folder)
    yield from progress.epochs
    if progress.is_finished:
        return
    mailbox: Any = ray.remote(Mailbox).options(num_cpus=0, label_selector=on_this_node()).remote()
    fitting = threading.Thread(target=_fit, args=(job, mailbox), daemon=True)
    fitting.start()
    while (letter := _take(mailbox, job)) is not None:
        if isinstance(letter, BaseException):
            raise letter
        if not isinstance(letter, Progress):
            if on_step:
                on_step(*letter)
            continue
        try:
            yield from letter.epochs[len(progress.epochs) :]
        except GeneratorExit:
            mailbox.answer.remote(False)
            fitting.join(_SECONDS_BEFORE_NOTICE)
            raise
        progress = letter
        mailbox.answer.remote(True)
    yield from mark_finished(job.folder).epochs[len(progress.epochs) :]


def _take(mailbox: Any, job: Job) -> Any:
    letter = mailbox.take.remote()
    while not ray.wait([letter], timeout=_SECONDS_BEFORE_NOTICE)[0]:
        if any(group["state"] in ("PENDING", "RESCHEDULING") for group in ray.util.placement_group_table().values()):
            print(f"Waiting for the cluster to provide {job.workers}; `ray status` says more.", flush=True)
    return ray.get(letter)


def _fit(job: Job, mailbox: Any) -> None:
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.25")
    if is_embedded():
        os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")  # one process less
    workers, outcome = job.workers, None
    try:
        with tempfile.TemporaryDirectory(prefix="gatit-") as unused:
            DataParallelTrainer(
                partial(train_worker, job, mailbox),
                backend_config=_SharedGpusConfig(),
                scaling_config=ScalingConfig(
                    num_workers=workers.count, use_gpu=workers.gpu, resources_per_worker={"CPU": workers.cpus}
                ),
                run_config=RunConfig(
                    name=uuid.uuid4().hex,
                    storage_path=unused,
                    failure_config=FailureConfig(max_failures=job.settings.cluster.max_failures),
                ),
            ).fit()
    except WorkerGroupError as error:
        # A worker sees token ids only, so its error quotes no patient.
        causes = {str(cause).strip().splitlines()[-1] for cause in error.worker_failures.values()}
        outcome = GatitError(f"Training failed: {'; '.join(sorted(causes))}")
    except Exception as error:
        outcome = GatitError(f"Ray Train failed: {str(error).strip().splitlines()[-1]}")
    if ray.is_initialized():  # after Ctrl-C it is not, and a call would start another Ray
        ray.get(mailbox.post.remote(outcome))


class _SharedGpus(Backend):
    """As Ray's torch backend, for NCCL's sake, but the workers form their process group themselves."""

    share_cuda_visible_devices = True


class _SharedGpusConfig(BackendConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _SharedGpus
