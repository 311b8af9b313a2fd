"""A BERT-style encoder's forward pass for a CPU: no padding, and one number format throughout.

It runs the Hugging Face module's own weights. Since no token meets padding, a note's states do not depend on its batch.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_LAYOUTS = {"bert": 0, "roberta": 1, "xlm-roberta": 1, "camembert": 1}
"""The model types laid out as BERT is, and whether their positions start after the padding id."""
_ATTENTION_CELLS = 2**19  # attention weights held at once, so that they stay in the cache


def can_pack(config: Any) -> bool:
    is_absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in _LAYOUTS and is_absolute and not getattr(config, "is_decoder", False)


def encode_packed(model: Any, embedded: Tensor, mask: Tensor) -> Tensor:
    """[W, T, H] word embeddings, padded on the right, to [W, T, H] states."""
    lengths, order = mask.sum(1).sort(stable=True)
    window, position = mask[order].nonzero().T
    at = order[window] * mask.shape[1] + position
    runs = _runs(lengths, model.config.num_attention_heads)

    embeddings = model.embeddings
    position = position + _LAYOUTS[model.config.model_type] * ((model.config.pad_token_id or 0) + 1)
    x = embedded.flatten(0, 1).index_select(0, at) + embeddings.position_embeddings(position)
    x = embeddings.dropout(embeddings.LayerNorm(x + embeddings.token_type_embeddings.weight[0]))
    x = x.to(torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype)
    # Kernels are compiled and memory is reused per shape, so a few blank rows keep the shapes few.
    x = F.pad(x, (0, 0, 0, -len(x) % 2 ** max(0, len(x).bit_length() - 5)))
    for layer in model.encoder.layer:
        x = _add_and_norm(layer.attention.output, _attend(layer.attention.self, x, runs), x)
        x = _add_and_norm(layer.output, layer.intermediate(x), x)
    return x.new_zeros(mask.numel(), x.shape[1]).index_copy(0, at, x[: len(at)]).unflatten(0, mask.shape)


def _runs(lengths: Tensor, heads: int) -> list[tuple[int, int]]:
    """Sorted lengths as (windows, length): the groups that attend together."""
    runs = []
    for length, count in zip(*(part.tolist() for part in lengths.unique_consecutive(return_counts=True)), strict=True):
        most = max(1, _ATTENTION_CELLS // (heads * length * length))
        runs += [(min(most, count - start), length) for start in range(0, count, most)]
    return runs


def _attend(attention: Any, x: Tensor, runs: list[tuple[int, int]]) -> Tensor:
    sizes, heads = [windows * length for windows, length in runs], attention.num_attention_heads
    projections = attention.query(x) * attention.attention_head_size**-0.5, attention.key(x), attention.value(x)
    attended = []
    sizes.append(len(x) - sum(sizes))
    for run, *parts in zip(runs, *(projection.split(sizes)[:-1] for projection in projections), strict=True):
        query, key, value = (part.view(*run, heads, -1).transpose(1, 2) for part in parts)
        # In bf16 on a CPU, these two products are several times faster than the fused kernel.
        weights = (query @ key.mT).softmax(-1, dtype=torch.float32).to(x.dtype)
        attended.append((weights @ value).transpose(1, 2).reshape(-1, x.shape[1]))
    return torch.cat([*attended, x.new_zeros(sizes[-1], x.shape[1])])


def _add_and_norm(block: Any, hidden: Tensor, x: Tensor) -> Tensor:
    return block.LayerNorm(block.dropout(block.dense(hidden)) + x)
