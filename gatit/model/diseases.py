"""The disease subgraphs (eq. 12–15), and their meeting with the reasoning result in light attention (eq. 31–36)."""

import torch
from torch import Tensor, nn

from gatit.model.inputs import Knowledge
from gatit.model.reasoning import HEADS

_LAYERS = 2


class DiseaseLayer(nn.Module):
    """Dis ← ReLU(b₁ + (Σ_j h_j W₁ + Dis W₂) / |N|)    h_j ← ReLU(b₂ + Dis W₃ / |N| + W₄ h_j)"""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.w1, self.w4 = nn.Linear(width, width), nn.Linear(width, width)
        self.w2, self.w3 = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)

    def forward(self, disease: Tensor, neighbours: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[L, D], [L, J, D] and [L, J, 1]."""
        size = mask.sum(1).clamp(min=1)
        updated = (self.w1((neighbours * mask).sum(1) / size) + self.w2(disease / size)).relu()
        return updated, (self.w3(disease / size)[:, None] + self.w4(neighbours)).relu()


class DiseaseSubgraphs(nn.Module):
    """One star per label, read out as the mean of its nodes."""

    vectors: Tensor
    mask: Tensor

    def __init__(self, knowledge: Knowledge, width: int) -> None:
        super().__init__()
        stars = torch.cat([knowledge.label_nodes[: knowledge.trained, None], knowledge.neighbours], 1)
        vectors = knowledge.transr[stars].float() * knowledge.transr.shape[1] ** 0.5
        self.register_buffer("vectors", vectors, persistent=False)
        self.register_buffer("mask", knowledge.neighbours[..., None] >= 0, persistent=False)
        self.entities = nn.Linear(vectors.shape[-1], width)
        self.layers = nn.ModuleList(DiseaseLayer(width) for _ in range(_LAYERS))

    def forward(self) -> Tensor:
        """[L, D]: the paper's De."""
        nodes = self.entities(self.vectors)
        disease, neighbours = nodes[:, 0], nodes[:, 1:]
        for layer in self.layers:
            disease, neighbours = layer(disease, neighbours, self.mask)
        return (disease + (neighbours * self.mask).sum(1)).float() / (1 + self.mask.sum(1))


class LightAttention(nn.Module):
    """Per head, over X = [K; De]:  K̃ = mean X,  K̄ = softmax(w₇ · (K̃ ⊙ X)) X,  K′ = W₈ [ω₁ K̄ + ω₂ K̃] + b₅.

    b₄ is left out, since it cancels in the softmax.
    """

    def __init__(self, width: int, omega1: float, omega2: float) -> None:
        super().__init__()
        self.omega1, self.omega2 = omega1, omega2
        self.w7 = nn.Parameter(torch.ones(HEADS, width // HEADS))
        self.w8 = nn.Linear(width, width)

    def forward(self, result: Tensor, diseases: Tensor) -> Tensor:
        own, others = result.unflatten(1, (HEADS, -1)), diseases.unflatten(1, (HEADS, -1))
        mean = (own + others.sum(0)) / (1 + len(others))
        query = mean * self.w7
        scores = torch.cat([(query * own).sum(-1, keepdim=True), torch.einsum("bhd,lhd->bhl", query, others)], -1)
        weights = scores.softmax(-1)
        attended = weights[..., :1] * own + torch.einsum("bhl,lhd->bhd", weights[..., 1:], others)
        return self.w8((self.omega1 * attended + self.omega2 * mean).flatten(1))


class SelfAttention(nn.Module):
    """The `mhsa` ablation: K's row of a transformer's self-attention over [K; De]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, HEADS, batch_first=True)

    def forward(self, result: Tensor, diseases: Tensor) -> Tensor:
        sequence = torch.cat([result[:, None], diseases.expand(len(result), -1, -1)], 1)
        return self.attention(result[:, None], sequence, sequence, need_weights=False)[0][:, 0]


class NoAttention(nn.Module):
    """The `no_attention` ablation: the plain mean of K and De."""

    def forward(self, result: Tensor, diseases: Tensor) -> Tensor:
        return (result + diseases.sum(0)) / (1 + len(diseases))
