"""Streaming records through Ray Data, a file of a few thousand at a time.

Ray Data carries the files' names and the results, and each task reads its own records. So no patient text sits in
an error of Ray's, and the same records always make the same chunks, in the same order.
"""

import logging
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from gatit.errors import GatitError
from gatit.records.arrow import from_table, to_table
from gatit.records.record import Record
from gatit.storage import paths
from gatit.storage.work import claim

Result = TypeVar("Result")
_MOST_RECORDS = 2000
_MOST_CHARACTERS = 4_000_000


@contextmanager
def staging(work: str) -> Iterator[str]:
    """A shared folder for copies of records, gone when the block ends."""
    name = f"job-{uuid.uuid4().hex[:12]}"
    with claim(name):
        try:
            yield paths.join(work, "staging", name)
        finally:
            paths.remove(paths.join(work, "staging", name))


def write_chunks(records: Iterable[Record], prefix: str) -> list[str]:
    files = []
    for number, chunk in enumerate(in_chunks(records)):
        files.append(f"{prefix}-{number:06}.parquet")
        write_parquet(to_table(chunk), files[-1])
    return files


def read_chunk(file: str) -> list[Record]:
    return from_table(pq.ParquetFile(pa.BufferReader(paths.read_bytes(file))).read())


def write_parquet(table: pa.Table, file: str) -> None:
    with paths.replacing(file) as draft:
        pq.write_table(table, draft)


def map_chunks(
    function: Callable[[str], Result], files: list[str], *, processes: int, pool: dict[str, float] | None = None
) -> Iterator[Result]:
    """`function` of each file, in order. With `pool`, it runs in lasting actors that hold those resources."""
    import ray.data  # slow to import, and the tasks have no need of it

    if not files:
        return
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_options.preserve_order = True
    dataset = ray.data.from_arrow([pa.table({"file": [file]}) for file in files])
    if pool is None:
        results = dataset.map(_Task(function).__call__, compute=ray.data.TaskPoolStrategy(processes))
    else:
        actors = ray.data.ActorPoolStrategy(min_size=1, max_size=processes, max_tasks_in_flight_per_actor=2)
        results = dataset.map(_Task, fn_constructor_args=[function], compute=actors, **pool)  # type: ignore[arg-type]
    for batch in results.iter_batches(batch_size=None, batch_format="pyarrow"):
        for pickled in pa.table(batch)["result"].to_pylist():
            result = pickle.loads(pickled)  # from our own task, through memory alone
            if isinstance(result, GatitError):
                raise result
            yield result


class _Task:
    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            result = self._function(row["file"])
        except GatitError as error:  # Ray would bury the sentence under two tracebacks
            result = error
        return {"result": pickle.dumps(result)}


def in_chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, characters = [], 0
    for record in records:
        chunk.append(record)
        characters += len(record.text)
        if len(chunk) >= _MOST_RECORDS or characters >= _MOST_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
