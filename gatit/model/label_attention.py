"""Label-wise attention: each label reads the note for itself."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

_CELLS = 2**24  # records × tokens × labels held at once


class LabelAttention(nn.Module):
    """a_k = softmax over tokens of tanh(W₀ E + b₀) · q_k;  score_k = o_k · (a_k E W_v).

    The score equals Σ_s a_ks (o_k · E_s W_v), so no vector per record and label is ever formed.
    """

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.keys, self.values = nn.Linear(text_width, width), nn.Linear(text_width, width, bias=False)

    def forward(self, tokens: Tensor, mask: Tensor, queries: Tensor, outputs: Tensor) -> Tensor:
        """[B, S, H], [B, S] and two [L, width] give [B, L]."""
        note = self.keys(tokens).tanh(), self.values(tokens), ~mask[..., None]
        step = max(1, _CELLS // mask.numel())
        if step >= len(queries):
            return _attend(*note, queries, outputs)
        parts = zip(queries.split(step), outputs.split(step), strict=True)
        return torch.cat([checkpoint(_attend, *note, *part, use_reentrant=False) for part in parts], 1)


def _attend(keys: Tensor, values: Tensor, padding: Tensor, queries: Tensor, outputs: Tensor) -> Tensor:
    weights = (keys @ queries.T).masked_fill(padding, -torch.inf).softmax(1)
    return (weights * (values @ outputs.T)).sum(1, dtype=torch.float32)
