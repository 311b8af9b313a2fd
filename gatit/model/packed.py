"""BERT's forward pass for a CPU: no padding, and one number format throughout.

Since no token meets padding, a note's states do not depend on its batch.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from gatit.model.bert import Bert

Layers = Callable[[Tensor, Tensor], Tensor]
"""From [tokens, H] and the sorted lengths of their windows to [tokens or more, H]."""
_ATTENTION_CELLS = 2**19  # attention weights held at once, so that they stay in the cache


def encode_packed(model: Bert, words: Tensor, mask: Tensor, layers: Layers | None = None) -> Tensor:
    """[W, T, H] word embeddings, padded on the right, to [W, T, H] states. `layers` stands in for the model's own."""
    lengths, order = mask.sum(1).sort(stable=True)
    window, position = mask[order].nonzero().T
    at = order[window] * mask.shape[1] + position
    x = model.embeddings(words.flatten(0, 1).index_select(0, at), position)
    x = layers(x, lengths) if layers else _layers(model, x, lengths)
    return x.new_zeros(mask.numel(), x.shape[1]).index_copy_(0, at, x[: len(at)]).unflatten(0, mask.shape)


def _layers(model: Bert, x: Tensor, lengths: Tensor) -> Tensor:
    attend = partial(_attend, attention_runs(lengths, model.heads), model.heads)
    x = x.to(torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype)
    # Kernels are compiled and memory is reused per shape, so a few blank rows keep the shapes few.
    x = F.pad(x, (0, 0, 0, -len(x) % 2 ** max(0, len(x).bit_length() - 5)))
    for layer in model.encoder.layer:
        x = layer(x, attend)
    return x


def attention_runs(lengths: Tensor, heads: int) -> list[tuple[int, int]]:
    """Sorted lengths as (windows, length): the groups that attend together."""
    runs = []
    for length, count in zip(*(part.tolist() for part in lengths.unique_consecutive(return_counts=True)), strict=True):
        most = max(1, _ATTENTION_CELLS // (heads * length * length))
        runs += [(min(most, count - start), length) for start in range(0, count, most)]
    return runs


def _attend(runs: list[tuple[int, int]], heads: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    (tokens, width), sizes = queries.shape, [windows * length for windows, length in runs]
    projections, attended = (queries * (width // heads) ** -0.5, keys, values), []
    sizes.append(tokens - sum(sizes))
    for run, *parts in zip(runs, *(projection.split(sizes)[:-1] for projection in projections), strict=True):
        query, key, value = (part.view(*run, heads, -1).transpose(1, 2) for part in parts)
        # In bf16 on a CPU, these two products are several times faster than the fused kernel.
        weights = (query @ key.mT).softmax(-1, dtype=torch.float32).to(query.dtype)
        attended.append((weights @ value).transpose(1, 2).reshape(-1, width))
    return torch.cat([*attended, queries.new_zeros(sizes[-1], width)])
