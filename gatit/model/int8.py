"""BERT's layers with 8-bit weights and inputs, for inference on a CPU."""

from itertools import pairwise
from operator import methodcaller
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gatit.arrays import owners, places, starts
from gatit.hardware import among_threads, uses_bf16
from gatit.model import kernels
from gatit.model.bert import Bert, Layer
from gatit.model.byte_matrices import byte_matrix
from gatit.model.packed import attention_runs

_BLOCK = 384  # tokens whose products stay in the cache
_GRAIN = 16  # oneDNN compiles a kernel for each shape, so shapes are rounded up to this
_FEWEST_FOR_A_THREAD = 128  # tokens; fewer would not repay reading all the weights
_PROBE_TOKENS = 64
_Heads = tuple[Any, ...]
"""Query, key, value and result, each [heads, tokens, head width], and each head's number of true tokens."""


def _rounded(sizes: Any) -> Any:
    return -(-sizes // _GRAIN) * _GRAIN


def _numbers(tensor: Tensor) -> np.ndarray:
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _sizes(rows: Tensor) -> Tensor:
    return rows.square().mean(0).sqrt().clamp(min=1e-6)


def _input_sizes(model: Bert) -> dict[nn.Module, Tensor]:
    """How large each product's inputs run. Which of them are huge hardly depends on the text, so any words do."""
    sizes: dict[nn.Module, Tensor] = {}
    linears = (module for module in model.modules() if isinstance(module, nn.Linear))
    hooks = [each.register_forward_pre_hook(lambda part, x: sizes.update({part: _sizes(x[0][0])})) for each in linears]
    vocabulary = model.get_input_embeddings().weight
    count = min(_PROBE_TOKENS, model.embeddings.position_embeddings.num_embeddings // 2)
    words = vocabulary[torch.linspace(0, len(vocabulary) - 1, count).long()]
    model(words[None], torch.ones(1, count, dtype=torch.bool))
    for hook in hooks:
        hook.remove()
    return sizes


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor, input_sizes: Tensor) -> None:
        # A few of BERT's inputs are huge, and would set the step of all. So inputs and weights share the unevenness.
        gains = (_sizes(weight) / (input_sizes + input_sizes.mean())).sqrt()
        weight = weight / gains
        kernels.spread_weights(weight.numpy())
        self.gains, self.weights = gains.numpy(), byte_matrix(weight)
        self.columns = torch.stack([self.weights.steps, self.weights.sums, bias]).numpy()


class _Layer:
    def __init__(self, layer: Layer, heads: int, input_sizes: dict[nn.Module, Tensor]) -> None:
        attention, blocks = layer.attention.self, (layer.attention.output, layer.output)
        parts = (
            (attention.query, (attention.query.out_features // heads) ** -0.5),
            (attention.key, 1),
            (attention.value, 1),
        )
        weights, biases = zip(*((part.weight * scale, part.bias * scale) for part, scale in parts), strict=True)
        self.parts = _Linear(torch.cat(weights), torch.cat(biases), input_sizes[attention.key])
        self.mix, self.narrow, self.widen = (
            _Linear(block.dense.weight, block.dense.bias, input_sizes[block.dense])
            for block in (*blocks, layer.intermediate)
        )
        self.norms = [torch.stack([block.LayerNorm.weight, block.LayerNorm.bias]).numpy() for block in blocks]
        self.epsilon = float(layer.output.LayerNorm.eps)


class _Share:
    """One thread's tokens, with room for a block of them on its way into and out of a product."""

    def __init__(self, states: np.ndarray, slots: np.ndarray, parts: np.ndarray, heads: int, like: _Layer) -> None:
        cuts, widest = range(_BLOCK, len(states), _BLOCK), max(3 * states.shape[1], len(like.narrow.gains))
        self._blocks = list(zip(np.split(states, cuts), np.split(slots, cuts), strict=True))
        self._parts, self._heads = parts, heads
        self._codes: np.ndarray = np.empty(_BLOCK * widest, like.parts.weights.input_type)
        self._ranges, self._products = np.empty((_BLOCK, 2), np.float32), np.empty(_BLOCK * widest, np.int32)

    def advance(self, before: _Layer | None, after: _Layer | None) -> None:
        """From one layer's attention to the next one's. Between them, no token needs another."""
        into, out_of = self._into, self._out_of
        for rows, at in self._blocks:
            tokens = len(rows)
            if before:
                kernels.join_heads(self._parts[3], at, self._heads, *into(before.mix, tokens))
                kernels.add_and_norm(*out_of(before.mix, tokens), before.norms[0], before.epsilon, rows)
                kernels.quantise(rows, *into(before.widen, tokens))
                kernels.activate(*out_of(before.widen, tokens), *into(before.narrow, tokens)[:2])
                kernels.add_and_norm(*out_of(before.narrow, tokens), before.norms[1], before.epsilon, rows)
            if after:
                kernels.quantise(rows, *into(after.parts, tokens))
                kernels.split_heads(*out_of(after.parts, tokens), at, self._heads, self._parts)

    def _into(self, linear: _Linear, tokens: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A kernel's last three arguments."""
        return linear.gains, _matrix(self._codes, tokens, len(linear.gains)), self._ranges[:tokens]

    def _out_of(self, linear: _Linear, tokens: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Multiplies, and gives a kernel's first three arguments."""
        _, codes, ranges = self._into(linear, tokens)
        room = _matrix(self._products, tokens, linear.columns.shape[1])
        return linear.weights.times(torch.from_numpy(codes), torch.from_numpy(room)).numpy(), ranges, linear.columns


def _matrix(room: np.ndarray, tokens: int, width: int) -> np.ndarray:
    return room[: _rounded(tokens) * width].reshape(-1, width)


class Int8Layers:
    """Integer sums are exact and every token has its own scale, so a note's states do not depend on its batch."""

    @torch.no_grad()
    def __init__(self, model: Bert) -> None:
        input_sizes = _input_sizes(model)
        self._layers = [_Layer(layer, model.heads, input_sizes) for layer in model.encoder.layer]
        self._heads = model.heads
        self._attention_type = torch.bfloat16 if uses_bf16(torch.device("cpu")) else torch.float32

    def __call__(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[tokens, H], of windows with these sorted lengths. It is changed in place."""
        heads, width, sizes = self._heads, states.shape[1], lengths.numpy()
        threads = max(1, min(torch.get_num_threads(), len(states) // _FEWEST_FOR_A_THREAD))
        # Attention reads each window as [heads, padded length, head width].
        padded, window = _rounded(sizes), owners(sizes)
        slots = np.stack([heads * starts(padded)[window] + places(sizes), padded[window]], 1)
        buffers = torch.zeros(4, heads * int(padded.sum()), width // heads, dtype=self._attention_type)
        parts, groups = _numbers(buffers), _attention_groups(buffers, sizes, heads, threads)
        cuts = np.arange(0, len(states), _rounded(-(-len(states) // threads)))[1:]
        shares = [
            _Share(rows, at, parts, heads, self._layers[0])
            for rows, at in zip(np.split(states.numpy(), cuts), np.split(slots, cuts), strict=True)
        ]
        with among_threads(threads) as for_each:
            for before, after in pairwise([None, *self._layers, None]):
                for_each(methodcaller("advance", before, after), shares)
                for_each(_attend, groups if after else ())
        return states


def _attention_groups(buffers: Tensor, sizes: np.ndarray, heads: int, threads: int) -> list[list[_Heads]]:
    """Each thread's part of the heads of every window."""
    runs = attention_runs(torch.from_numpy(_rounded(sizes)), heads)
    pieces = buffers.split([windows * heads * length for windows, length in runs], 1)
    true_sizes = np.split(sizes, np.cumsum([windows for windows, _ in runs])[:-1])
    groups: list[list[_Heads]] = [[] for _ in range(threads)]
    for piece, (_, length), lengths in zip(pieces, runs, true_sizes, strict=True):
        parts = (
            piece.unflatten(1, (-1, length)).tensor_split(threads, 1),
            np.array_split(lengths.repeat(heads), threads),
        )
        for group, part, part_lengths in zip(groups, *parts, strict=True):
            group.append((*part, part_lengths))
    return groups


def _attend(group: list[_Heads]) -> None:
    with torch.inference_mode():
        for query, key, value, attended, lengths in group:
            weights = torch.bmm(query, key.mT)
            kernels.softmax(_numbers(weights), lengths)
            torch.bmm(weights, value, out=attended)
