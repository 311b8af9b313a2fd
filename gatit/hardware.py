"""Which device, number format and threads to compute with."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

Batch = TypeVar("Batch")
ForEach = Callable[[Callable[[Any], None], Iterable[Any]], object]


def pick_device(name: str | None = None) -> torch.device:
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def uses_bf16(device: torch.device, precision: str = "auto") -> bool:
    """Emulated bf16 is far slower than fp32, so `auto` takes it only where it is native."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def uses_int8(device: torch.device, precision: str = "auto") -> bool:
    """For inference."""
    return precision == "auto" and device.type == "cpu" and torch.cpu._is_avx2_supported()


def has_vnni() -> bool:
    """Whether the CPU sums products of bytes in one instruction."""
    return torch.cpu._is_vnni_supported()


def keep_few_cpu_kernels() -> None:
    """Batches seldom repeat a shape, and the thousand kernels that oneDNN would keep for them pin gigabytes."""
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")


@contextmanager
def among_threads(threads: int) -> Iterator[ForEach]:
    """Divides the cores among threads. A network's many small steps, each spread over all cores, would go slower."""
    cores = torch.get_num_threads()
    if threads <= 1:
        yield lambda work, items: list(map(work, items))
        return

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first call into torch would undo the next line
        torch.set_num_threads(cores // threads)

    try:
        with ThreadPoolExecutor(threads, initializer=take_share) as pool:
            yield lambda work, items: list(pool.map(work, items))
    finally:
        torch.set_num_threads(cores)  # it is also what new threads start with


def for_each_batch(work: Callable[[Batch], None], batches: Sequence[Batch], device: torch.device) -> None:
    """On a CPU, a batch to each core."""
    with among_threads(min(torch.get_num_threads(), len(batches)) if device.type == "cpu" else 1) as for_each:
        for_each(work, batches)


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device, precision))
