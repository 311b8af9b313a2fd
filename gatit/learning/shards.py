"""Streams of rows from Parquet shards. Every worker sees the same stream, and takes its part of each batch."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from gatit.learning.batches import token_counts
from gatit.storage.paths import resolve

_POOL_BYTES = 256 * 2**20
_BATCHES_SORTED_TOGETHER = 16  # more would pad less, and mix short and long notes less
_CPU_TOKENS, _GPU_TOKENS = 2048, 32_768  # a CPU is fastest within its cache, and a GPU when it is full
_SHORTEST = 16  # a record's subgraph and labels cost about as much as this many tokens


def read_shard(path: str) -> pa.Table:
    filesystem, location = resolve(path)
    with filesystem.open_input_file(location) as file:
        return pq.ParquetFile(file).read()


def training_batches(shards: Sequence[str], size: int, rng: np.random.Generator) -> Iterator[pa.Table]:
    """One epoch of shuffled batches of notes of like length. Every batch but one has `size` rows."""
    pool: list[pa.Table] = []
    for position, shard in enumerate(rng.permutation(len(shards)), 1):
        pool.append(read_shard(shards[shard]))
        is_last = position == len(shards)
        if not is_last and sum(table.nbytes for table in pool) < _POOL_BYTES:
            continue
        rows = pa.concat_tables(pool).combine_chunks()
        pool = []
        for batch in shuffled_batches(rows, size, rng):
            if is_last or len(batch) == size:
                yield batch
            else:
                pool.append(batch)


def shuffled_batches(rows: pa.Table, size: int, rng: np.random.Generator) -> Iterator[pa.Table]:
    order = rng.permutation(len(rows))
    order = order[np.lexsort((token_counts(rows)[order], np.arange(len(rows)) // (size * _BATCHES_SORTED_TOGETHER)))]
    for start in rng.permutation(np.arange(0, len(rows), size)):
        yield rows.take(order[start : start + size])


def by_token_budget(table: pa.Table, device: torch.device) -> Iterator[np.ndarray]:
    """Row numbers in batches of like length, each within the budget once padded."""
    lengths, tokens = token_counts(table), _CPU_TOKENS if device.type == "cpu" else _GPU_TOKENS
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        size = max(1, tokens // max(int(lengths[order[start]]), _SHORTEST))
        yield order[start : start + size]
        start += size
