"""What the speed benchmarks share: repeats, a fair sample of batches, and the hardware's limit."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from gatit.hardware import uses_bf16, uses_int8
from gatit.model.byte_matrices import byte_matrix

Item = TypeVar("Item")
REPEATS = 3


class Timed(NamedTuple):
    seconds: list[float]
    """Of each repeat."""
    records: int
    operations: float
    """That the encoder needs for the records' tokens. Padding and the layers above it do not count."""
    number_format: str

    @property
    def rates(self) -> np.ndarray:
        return self.records / np.array(self.seconds)

    def cell(self, matrix_rates: dict[str, float]) -> str:
        share = self.operations / np.median(self.seconds) / matrix_rates[self.number_format]
        return f"{spread(self.rates)} ({share:.0%})"


def spread(values: Sequence[float] | np.ndarray) -> str:
    """The median, and half the range."""
    median = np.median(values)
    digits = max(0, 2 - int(np.floor(np.log10(median))))
    return f"{median:,.{digits}f} ±{np.ptp(values) / 2:.{digits}f}"


def seconds_of(work: Callable[[], object], repeats: int = REPEATS) -> list[float]:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return seconds


def isolated(function: Callable[..., Item], *arguments: Any) -> Item:
    """In a process of its own, so that no system inherits another's threads, caches or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def typical(items: Sequence[Item], sizes: Sequence[float], count: int) -> list[Item]:
    """Items at evenly spaced quantiles of size, which cost per item what all of them would."""
    return [
        items[at] for at in np.argsort(sizes, kind="stable")[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
    ]


def encoder_operations(config: dict[str, Any], lengths: Sequence[int] | np.ndarray) -> float:
    """Multiplications and additions in a forward pass over sequences of these lengths. Training needs thrice that."""
    width, tokens = config["hidden_size"], np.array(lengths, float)
    per_token = 8 * width**2 + 4 * width * config["intermediate_size"] + 4 * width * tokens
    return float(config["num_hidden_layers"] * (tokens * per_token).sum())


def training_format(device: torch.device) -> str:
    return "bf16" if uses_bf16(device) else "fp32"


def inference_format(device: torch.device) -> str:
    return "int8" if uses_int8(device) else training_format(device)


def matrix_rates(device: str = "cpu", size: int = 2048) -> dict[str, float]:
    """Operations a second in one large product, at best, in each format that the device has instructions for."""
    left, right = torch.randn(2, size, size, device=device)
    products = {"fp32": partial(torch.mm, left, right.T)}
    if uses_bf16(left.device):
        products["bf16"] = partial(torch.mm, left.bfloat16(), right.bfloat16().T)
    if uses_int8(left.device):
        matrix = byte_matrix(right)
        products["int8"] = partial(matrix.times, torch.from_numpy(np.ones(left.shape, matrix.input_type)), left.int())
    return {name: 2 * size**3 / min(seconds_of(multiply, 10)) for name, multiply in products.items()}


def markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
