"""Weights rounded to bytes, and their exact product with bytes, by whichever instructions the CPU has."""

import numpy as np
import torch
from torch import Tensor

from gatit.hardware import has_vnni

_PLAIN: tuple[object, ...] = None, 1.0, 0, torch.float32, "none", [], ""  # no bias, no scale, and nothing fused


class VnniMatrix:
    input_type: type = np.int8

    def __init__(self, weight: Tensor) -> None:
        self.steps, self.sums, codes = _round(weight, weight.abs().amax(1))
        self._codes = codes.T

    def times(self, inputs: Tensor, room: Tensor) -> Tensor:
        """[rows, in] to [rows, out], in units of `steps`. `room` is int32 of that shape, and may hold the result."""
        return torch._int_mm(inputs, self._codes, out=room)


class Avx2Matrix:
    """AVX2 adds two neighbouring products in 16 bits, so any two neighbouring weights must fit one byte together."""

    input_type: type = np.uint8

    def __init__(self, weight: Tensor) -> None:
        reach = torch.maximum(weight.abs().amax(1), (weight[:, 1:] + weight[:, :-1]).abs().amax(1))
        self.steps, self.sums, codes = _round(weight, reach)
        unscaled = torch.ones(len(codes)), torch.zeros(len(codes), dtype=torch.int64)
        self._operands = torch.ops.onednn.qlinear_prepack(codes, None), *unscaled

    def times(self, inputs: Tensor, room: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise.default(inputs, 1.0, 0, *self._operands, *_PLAIN)


def byte_matrix(weight: Tensor) -> VnniMatrix | Avx2Matrix:
    return VnniMatrix(weight) if has_vnni() else Avx2Matrix(weight)


def _round(weight: Tensor, reach: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's step, the sum of its rounded weights, and its codes."""
    steps = reach.clamp(min=1e-12) / 127
    codes = (weight / steps[:, None]).round_()
    return steps, steps * codes.sum(1), codes.to(torch.int8)
