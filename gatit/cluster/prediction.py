"""Batch prediction through Ray Data."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import gatit
from gatit.cluster.chunks import map_chunks, read_chunk, staging, write_chunks
from gatit.cluster.embedded import is_embedded, ray_session
from gatit.cluster.resources import usable_workers
from gatit.garbage import collector_paused
from gatit.inference.results_file import Results
from gatit.records.record import Record
from gatit.settings.cluster import ClusterSettings
from gatit.storage import paths
from gatit.storage.work import work_folder

if TYPE_CHECKING:
    from gatit.inference.predictor import Predictor


def predict_on_cluster(
    model: Path,
    records: Iterable[Record],
    settings: ClusterSettings,
    top_k: int,
    evidence: bool,
    precision: str | None = None,
) -> Generator[Results, None, None]:
    """The records' results, in order. By default every GPU, or else every CPU, gets a copy of the model."""
    with ray_session():
        # A lone process cannot keep several cores busy while it reads notes.
        workers = usable_workers(settings.model_copy(update={"cpus_per_worker": settings.cpus_per_worker or 1}))
        with staging(work_folder(settings.storage)) as staged:
            chunks = write_chunks(records, paths.join(staged, "records"))
            shared = str(model) if is_embedded() else paths.join(staged, "model")
            if not is_embedded():
                paths.copy(model, shared)
            yield from map_chunks(
                partial(_predict, shared, workers.threads, precision, top_k, evidence),
                chunks,
                processes=min(len(chunks), settings.workers or workers.count * workers.groups),
                pool={"num_cpus": workers.cpus, "num_gpus": int(workers.gpu)},
            )


def _predict(model: str, threads: int, precision: str | None, top_k: int, evidence: bool, chunk: str) -> Results:
    return _predictor(model, threads, precision).predict(read_chunk(chunk), top_k, evidence)


@lru_cache(maxsize=1)
def _predictor(model: str, threads: int, precision: str | None) -> Predictor:
    with collector_paused(freeze=True):
        import torch

        torch.set_num_threads(threads)
        return gatit.load(model, precision=precision)
