"""What lies between the int8 encoder's matrix products, fused so that each row of numbers is read once.

A token's row, times the next product's `gains` and then spread, is stored as `codes` × step + base. Each token has its
own step and base, in `ranges`. A product's `columns` are each output's weight step, sum of weights and bias.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy import float32, int32, uint32

Array = np.ndarray
_OPTIONS: Any = {"fastmath": True, "error_model": "numpy"}
_SPREADS = 4
_inlined = register_jitable(forceinline=True, **_OPTIONS)


def _kernel(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # there is no folder that Numba may write to
        return numba.njit(function, nogil=True, **_OPTIONS)


def _load(array: Array, at: int) -> Any:
    """Attention works in bf16, which Numba sees as uint16, or else in fp32."""


def _store(array: Array, at: int, value: Any) -> None:
    """The reverse of `_load`."""


@overload(_load, jit_options=_OPTIONS)
def _load_by_type(array, at):  # type: ignore[no-untyped-def]  # Numba wants the lambdas' very signature
    if array.dtype == numba.float32:
        return lambda array, at: array[at]
    return lambda array, at: uint32(array[at] << 16).view(float32)


@overload(_store, jit_options=_OPTIONS)
def _store_by_type(array, at, value):  # type: ignore[no-untyped-def]
    is_wide = array.dtype == numba.float32

    def store(array, at, value):  # type: ignore[no-untyped-def]
        array[at] = value if is_wide else uint32(float32(value).view(uint32) + uint32(0x8000)) >> 16

    return store


@_inlined
def _exp(x: Any) -> Any:
    """To five digits, in operations that vectorise."""
    power = min(max(x * float32(1.442695), float32(-100)), float32(100))
    whole = np.floor(power)
    part = power - whole
    rest = float32(0.2414275) + part * (float32(0.05201146) + part * float32(0.01353417))
    return (float32(1) + part * (float32(0.6930044) + part * rest)) * int32((int32(whole) + 127) << 23).view(float32)


@_inlined
def _ordered(bits: Any) -> Any:
    """A float's bits as an integer of the same rank, and back: the integers' minimum vectorises."""
    return int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@register_jitable(**_OPTIONS)
def _extremes(row: Array) -> tuple[Any, Any]:
    low, high = int32(2**31 - 1), int32(-(2**31))
    for at in range(len(row)):
        rank = _ordered(float32(row[at]).view(int32))
        low, high = min(low, rank), max(high, rank)
    return int32(_ordered(low)).view(float32), int32(_ordered(high)).view(float32)


@register_jitable(**_OPTIONS)
def _spread(row: Array) -> None:
    """A Hadamard transform among the row's parts. It spreads a huge value, which would set the step, over many."""
    size = len(row)
    for _ in range(_SPREADS):
        if size % 2:
            break
        size //= 2
        for start in range(0, len(row), 2 * size):
            left, right = row[start : start + size], row[start + size : start + 2 * size]
            for at in range(size):
                left[at], right[at] = left[at] + right[at], left[at] - right[at]


@_kernel
def spread_weights(weights: Array) -> None:
    """In place, so that their product with spread inputs is the plain one."""
    growth = float32(np.gcd(weights.shape[1], 2**_SPREADS))
    for row in weights:
        _spread(row)
        row /= growth


@register_jitable(**_OPTIONS)
def _encode(row: Array, gains: Array, codes: Array, ranges: Array) -> None:
    for at in range(len(row)):
        row[at] *= gains[at]
    _spread(row)
    low, high = _extremes(row)
    step = (max(high, float32(0)) - min(low, float32(0))) / float32(253) + float32(1e-12)
    offset = np.rint((high + low) / (step + step)) - float32(np.iinfo(codes.dtype).min + 128)
    for at in range(len(row)):
        codes[at] = int32(np.rint(row[at] / step) - offset)
    ranges[0], ranges[1] = step, offset * step


@register_jitable(**_OPTIONS)
def _decode(products: Array, ranges: Array, columns: Array, row: Array) -> None:
    step, base = ranges[0], ranges[1]
    for at in range(len(row)):
        row[at] = float32(products[at]) * step * columns[0, at] + base * columns[1, at] + columns[2, at]


@_kernel
def quantise(states: Array, gains: Array, codes: Array, ranges: Array) -> None:
    for token in range(len(states)):
        _encode(states[token].copy(), gains, codes[token], ranges[token])


@_kernel
def activate(products: Array, ranges: Array, columns: Array, gains: Array, codes: Array) -> None:
    """GELU, in its tanh form."""
    row = np.empty(products.shape[1], float32)
    for token in range(len(ranges)):
        _decode(products[token], ranges[token], columns, row)
        for at in range(len(row)):
            x = row[at]
            row[at] = x / (float32(1) + _exp(x * (float32(-1.595769) - float32(0.0713548) * x * x)))
        _encode(row, gains, codes[token], ranges[token])


@_kernel
def add_and_norm(products: Array, ranges: Array, columns: Array, norm: Array, epsilon: float, states: Array) -> None:
    """states ← LayerNorm(product + states), whose weight and bias are `norm`."""
    row = np.empty(products.shape[1], float32)
    for token in range(len(ranges)):
        _decode(products[token], ranges[token], columns, row)
        state, mean, variance = states[token], float32(0), float32(0)
        for at in range(len(row)):
            row[at] += state[at]
            mean += row[at]
        mean /= float32(len(row))
        for at in range(len(row)):
            variance += (row[at] - mean) * (row[at] - mean)
        scale = float32((variance / len(row) + epsilon) ** -0.5)
        for at in range(len(row)):
            state[at] = (row[at] - mean) * scale * norm[0, at] + norm[1, at]


@_kernel
def split_heads(products: Array, ranges: Array, columns: Array, slots: Array, heads: int, parts: Array) -> None:
    """To query, key and value. A token's `slots` are its first head's row in `parts`, and the step to the next."""
    row = np.empty(products.shape[1], float32)
    width = parts.shape[2]
    for token in range(len(ranges)):
        _decode(products[token], ranges[token], columns, row)
        for part in range(3):
            for head in range(heads):
                target = parts[part, slots[token, 0] + head * slots[token, 1]]
                source = row[(part * heads + head) * width :]
                for at in range(width):
                    _store(target, at, source[at])


@_kernel
def join_heads(attended: Array, slots: Array, heads: int, gains: Array, codes: Array, ranges: Array) -> None:
    width = attended.shape[1]
    row = np.empty(heads * width, float32)
    for token in range(len(ranges)):
        for head in range(heads):
            source, target = attended[slots[token, 0] + head * slots[token, 1]], row[head * width :]
            for at in range(width):
                target[at] = _load(source, at)
        _encode(row, gains, codes[token], ranges[token])


@_kernel
def softmax(scores: Array, lengths: Array) -> None:
    """In place, on [heads, tokens, tokens], with no weight on the padding beyond each head's length."""
    row = np.empty(scores.shape[2], float32)
    for head in range(len(lengths)):
        length = lengths[head]
        for token in range(length):
            weights, total = scores[head, token], float32(0)
            for at in range(len(row)):
                row[at] = _load(weights, at) if at < length else float32(-1e30)
            highest = _extremes(row)[1]
            for at in range(len(row)):
                row[at] = _exp(row[at] - highest)
                total += row[at]
            for at in range(len(row)):
                _store(weights, at, row[at] / total)
