"""Label-wise attention: each label reads the note for itself."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

# Records × tokens × labels: as many as a CPU's cache holds, and as many as are kept for the backward pass.
_CACHED_CELLS, _STORED_CELLS = 2**18, 2**25


class LabelAttention(nn.Module):
    """a_k = softmax over tokens of tanh(W₀ E + b₀) · q_k;  score_k = o_k · (a_k E W_v).

    The score equals Σ_s a_ks (o_k · E_s W_v), so no vector per record and label is ever formed.
    """

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.keys, self.values = nn.Linear(text_width, width), nn.Linear(text_width, width, bias=False)

    def forward(self, tokens: Tensor, mask: Tensor, queries: Tensor, outputs: Tensor) -> Tensor:
        """[B, S, H], [B, S] and two [L, width] give [B, L]."""
        note = self.keys(tokens).tanh(), self.values(tokens), torch.where(mask, 0, -torch.inf)[..., None]
        cells = _CACHED_CELLS if tokens.is_cpu else _STORED_CELLS
        records = max(1, cells // (mask.shape[1] * len(queries)))
        labels = max(1, cells // mask.shape[1])
        is_large = torch.is_grad_enabled() and mask.numel() * len(queries) > _STORED_CELLS
        attend: Callable[..., Tensor] = partial(checkpoint, _attend, use_reentrant=False) if is_large else _attend
        columns = list(zip(queries.split(labels), outputs.split(labels), strict=True))
        rows = zip(*(part.split(records) for part in note), strict=True)
        return torch.cat([torch.cat([attend(*row, *column) for column in columns], 1) for row in rows])


def _attend(keys: Tensor, values: Tensor, padding: Tensor, queries: Tensor, outputs: Tensor) -> Tensor:
    return ((keys @ queries.T + padding).softmax(1) * (values @ outputs.T)).sum(1)
