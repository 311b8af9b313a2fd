"""Scores the records of concurrent requests together, without ever waiting for a batch to fill."""

import asyncio
import logging
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from gatit.records.record import Record

Result = dict[str, Any]
Predict = Callable[[Sequence[Record], int, bool], list[Result]]
_BYTES_PER_TOKEN = 4
_TOKENS_PER_RECORD = 16  # the subgraph and the labels cost something even for a note of one word

logger = logging.getLogger(__name__)


@dataclass(repr=False, eq=False)
class _Job:
    waiting: deque[Record]
    top_k: int
    evidence: bool
    answer: asyncio.Future[list[Result]]
    results: list[Result] = field(default_factory=list)


class Batcher:
    """Whatever arrived while one batch ran makes the next. Requests take turns, so a large one holds up no other."""

    def __init__(self, predict: Predict, batch_tokens: int) -> None:
        self._predict = predict
        self._batch_tokens = batch_tokens
        self._jobs: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def predict(self, records: Sequence[Record], top_k: int, evidence: bool) -> list[Result]:
        if not records:
            return []
        job = _Job(deque(records), top_k, evidence, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.answer

    async def _work(self) -> None:
        while batch := self._next_batch():
            jobs, records = zip(*batch, strict=True)
            results = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._score, records, jobs[0].top_k, jobs[0].evidence
            )
            for job, result in zip(jobs, results, strict=True):
                job.results.append(result)
            for job in dict.fromkeys(jobs):
                if job.waiting:
                    self._jobs.append(job)
                elif not job.answer.done():
                    job.answer.set_result(job.results)

    def _next_batch(self) -> list[tuple[_Job, Record]]:
        """Takes its jobs out of the line. A job whose client has left is dropped."""
        line = [job for job in self._jobs if not job.answer.cancelled()]
        turns = deque(job for job in line if (job.top_k, job.evidence) == (line[0].top_k, line[0].evidence))
        batch: list[tuple[_Job, Record]] = []
        room = self._batch_tokens
        while turns:
            job = turns.popleft()
            # Evidence rescores its record many times over, which is a batch in itself.
            room -= self._batch_tokens if job.evidence else _estimate_tokens(job.waiting[0])
            if batch and room < 0:
                break
            batch.append((job, job.waiting.popleft()))
            if job.waiting:
                turns.append(job)
        taken = {job for job, _ in batch}
        self._jobs = deque(job for job in line if job not in taken)
        return batch

    def _score(self, records: Sequence[Record], top_k: int, evidence: bool) -> list[Result]:
        """A batch that fails is halved until the record at fault stands alone."""
        try:
            return self._predict(records, top_k, evidence)
        except Exception as error:
            if len(records) == 1:
                # An exception's message may quote the note; its type and place cannot.
                logger.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
                return [{"id": records[0].id, "error": "The model failed on this record."}]
        middle = len(records) // 2
        return self._score(records[:middle], top_k, evidence) + self._score(records[middle:], top_k, evidence)


def _estimate_tokens(record: Record) -> int:
    return _TOKENS_PER_RECORD + len((record.chief_complaint + record.text).encode()) // _BYTES_PER_TOKEN
