"""BERT's layers with 8-bit weights and inputs, for inference on a CPU that multiplies them natively."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gatit.arrays import owners, places, starts
from gatit.hardware import uses_bf16
from gatit.model import kernels
from gatit.model.bert import Bert, Layer
from gatit.model.byte_matrices import byte_matrix
from gatit.model.packed import attention_runs

_BLOCK = 384  # tokens whose products stay in the cache
_GRAIN = 16  # oneDNN compiles a kernel for each shape, so shapes are rounded up to this


def _rounded(sizes: Any) -> Any:
    return -(-sizes // _GRAIN) * _GRAIN


def _numbers(tensor: Tensor) -> np.ndarray:
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # BERT's few huge inputs meet small weights. With weights of one size, they no longer set the inputs' step.
        gains = weight.square().mean(0).sqrt().clamp(min=1e-6)
        self.gains, self.weights = gains.numpy(), byte_matrix(weight / gains)
        self.columns = torch.stack([self.weights.steps, self.weights.sums, bias]).numpy()


class _Layer:
    def __init__(self, layer: Layer, heads: int) -> None:
        attention, blocks = layer.attention.self, (layer.attention.output, layer.output)
        parts = (
            (attention.query, (attention.query.out_features // heads) ** -0.5),
            (attention.key, 1),
            (attention.value, 1),
        )
        weights, biases = zip(*((part.weight * scale, part.bias * scale) for part, scale in parts), strict=True)
        self.parts = _Linear(torch.cat(weights), torch.cat(biases))
        self.mix, self.narrow, self.widen = (
            _Linear(block.dense.weight, block.dense.bias) for block in (*blocks, layer.intermediate)
        )
        self.norms = [torch.stack([block.LayerNorm.weight, block.LayerNorm.bias]).numpy() for block in blocks]


class _Workspace:
    """Room for one block of tokens on its way into and out of a product."""

    def __init__(self, widest: int, code_type: type) -> None:
        self._codes, self._ranges = np.empty(_BLOCK * widest, code_type), np.empty((_BLOCK, 2), np.float32)
        self._products = np.empty(_BLOCK * widest, np.int32)

    def into(self, linear: _Linear, tokens: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A kernel's last three arguments."""
        return linear.gains, _matrix(self._codes, tokens, len(linear.gains)), self._ranges[:tokens]

    def out_of(self, linear: _Linear, tokens: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Multiplies, and gives a kernel's first three arguments."""
        _, codes, ranges = self.into(linear, tokens)
        room = _matrix(self._products, tokens, linear.columns.shape[1])
        return linear.weights.times(torch.from_numpy(codes), torch.from_numpy(room)).numpy(), ranges, linear.columns


def _matrix(room: np.ndarray, tokens: int, width: int) -> np.ndarray:
    return room[: _rounded(tokens) * width].reshape(-1, width)


class Int8Layers:
    """Integer sums are exact and every token has its own scale, so a note's states do not depend on its batch."""

    @torch.no_grad()
    def __init__(self, model: Bert) -> None:
        self._layers = [_Layer(layer, model.heads) for layer in model.encoder.layer]
        self._heads, self._epsilon = model.heads, float(model.embeddings.LayerNorm.eps)
        self._widest = len(self._layers[0].narrow.gains)
        self._attention_type = torch.bfloat16 if uses_bf16(torch.device("cpu")) else torch.float32

    def __call__(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[tokens, H], of windows with these sorted lengths. It is changed in place."""
        heads, width, sizes = self._heads, states.shape[1], lengths.numpy()
        # Attention reads each window as [heads, padded length, head width].
        padded, window = _rounded(sizes), owners(sizes)
        slots = np.stack([heads * starts(padded)[window] + places(sizes), padded[window]], 1)
        buffers = torch.zeros(4, heads * int(padded.sum()), width // heads, dtype=self._attention_type)
        runs = attention_runs(torch.from_numpy(padded), heads)
        pieces = buffers.split([windows * heads * length for windows, length in runs], 1)
        groups = [piece.unflatten(1, (-1, length)).unbind() for piece, (_, length) in zip(pieces, runs, strict=True)]
        group_sizes, parts = np.split(sizes, np.cumsum([windows for windows, _ in runs])[:-1]), _numbers(buffers)

        work = _Workspace(max(3 * width, self._widest), self._layers[0].parts.weights.input_type)
        cuts = range(_BLOCK, len(states), _BLOCK)
        blocks = list(zip(np.split(states.numpy(), cuts), np.split(slots, cuts), strict=True))
        for layer in self._layers:
            for rows, at in blocks:
                kernels.quantise(rows, *work.into(layer.parts, len(rows)))
                kernels.split_heads(*work.out_of(layer.parts, len(rows)), at, heads, parts)
            for (query, key, value, attended), true_sizes in zip(groups, group_sizes, strict=True):
                weights = torch.bmm(query, key.mT)
                kernels.softmax(_numbers(weights).reshape(-1, heads, *weights.shape[1:]), true_sizes)
                torch.bmm(weights, value, out=attended)
            for rows, at in blocks:
                kernels.join_heads(parts[3], at, heads, *work.into(layer.mix, len(rows)))
                kernels.add_and_norm(*work.out_of(layer.mix, len(rows)), layer.norms[0], self._epsilon, rows)
                kernels.quantise(rows, *work.into(layer.widen, len(rows)))
                kernels.activate(*work.out_of(layer.widen, len(rows)), *work.into(layer.narrow, len(rows))[:2])
                kernels.add_and_norm(*work.out_of(layer.narrow, len(rows)), layer.norms[1], self._epsilon, rows)
        return states
