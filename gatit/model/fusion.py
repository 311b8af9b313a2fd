"""Gated fusion of the reasoning result with the text (eq. 37–41)."""

import torch
from torch import Tensor, nn


class GatedFusion(nn.Module):
    """α = softmax(W₉ tanh(W₁₀ K′))    β = softmax(W₁₁ tanh(W₁₂ [K′; T]))    g = σ(W₁₃ [α; β])

    T_fin = ((1 − g) α + g β) ⊙ T, with both softmaxes multiplied by H so that T keeps its scale.
    """

    def __init__(self, graph_width: int, text_width: int) -> None:
        super().__init__()
        self.alpha, self.beta = (
            nn.Sequential(nn.Linear(inputs, graph_width), nn.Tanh(), nn.Linear(graph_width, text_width))
            for inputs in (graph_width, graph_width + text_width)
        )
        self.gate = nn.Linear(2 * text_width, text_width)

    def forward(self, result: Tensor, text: Tensor) -> Tensor:
        alpha = self.alpha(result).float().softmax(-1)
        beta = self.beta(torch.cat([result, text], -1)).float().softmax(-1)
        gate = self.gate(torch.cat([alpha, beta], -1)).float().sigmoid()
        return torch.lerp(alpha, beta, gate) * text.shape[-1] * text
