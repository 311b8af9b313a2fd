"""What GATiT gains beyond the paper: label vectors from the graph, a word score and the match term."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.model.dropout import Dropout
from gatit.model.edges import sum_by
from gatit.model.inputs import Knowledge, Matches, Terms

_WORD_RANK = 128
_MATCH_WIDTH = 64
LABEL_WIDTH = 64


class LabelVectors(nn.Module):
    """A label's output weights and attention vectors, from its name and those of its parent, neighbours and children.

    They are mixed alike for all labels, so that a rare label borrows from the labels that it resembles.
    """

    descriptions: Tensor
    family: Tensor

    def __init__(self, knowledge: Knowledge, text_width: int) -> None:
        super().__init__()
        nodes, names = knowledge.label_nodes[: knowledge.trained], knowledge.names
        parents = knowledge.parents[nodes].where(knowledge.parents[nodes] >= 0, nodes)
        around = (names[knowledge.neighbours].float() * (knowledge.neighbours >= 0)[..., None]).sum(1)
        children = torch.isin(knowledge.parents, nodes)
        distinct, label_place = nodes.unique(return_inverse=True)
        place = torch.searchsorted(distinct, knowledge.parents[children])
        below = sum_by(names[children].float(), place, len(distinct))[label_place]
        descriptions = F.normalize(torch.stack([names[nodes].float(), names[parents].float(), around, below]), dim=-1)
        self.register_buffer("descriptions", descriptions, persistent=False)
        families, family = parents.unique(return_inverse=True)
        self.register_buffer("family", family, persistent=False)
        self.mixture = nn.Parameter(torch.tensor([1.0, 0.3, 0.3, 1.0]))
        self.families = nn.Parameter(torch.zeros(len(families), text_width))
        self.attention = nn.Linear(text_width, 2 * LABEL_WIDTH)
        self.own_attention = nn.Parameter(torch.zeros(len(nodes), 2 * LABEL_WIDTH))

    def forward(self) -> tuple[Tensor, Tensor, Tensor]:
        """[L, H] output weights; [L, LABEL_WIDTH] attention queries and outputs."""
        meaning = (self.descriptions * self.mixture[:, None, None]).sum(0)
        weights = (meaning + self.families[self.family]) / 4  # larger, they swamp what a label learns for itself
        queries, outputs = (self.attention(meaning) * 2 + self.own_attention).chunk(2, -1)
        return weights, queries, outputs


class WordScore(nn.Module):
    """A linear score over a note's TF-IDF terms; of low rank where there are many labels."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        rank = min(_WORD_RANK, knowledge.trained)
        self.terms = nn.Parameter(torch.zeros(max(1, int(knowledge.terms)), rank))
        is_full = rank == knowledge.trained
        self.labels = nn.Parameter(torch.eye(rank) if is_full else torch.randn(rank, knowledge.trained) / rank**0.5)
        self.bias = nn.Parameter(knowledge.prior_logits())

    def forward(self, terms: Terms) -> Tensor:
        summed = F.embedding_bag(terms.ids, self.terms, terms.starts, mode="sum", per_sample_weights=terms.weights)
        return summed @ self.labels + self.bias


class MatchTerm(nn.Module):
    """Scores a candidate from its match features alone, with the same weights for every label.

    A training label that is no candidate gets a score that depends only on how common it is.
    """

    priors: Tensor

    def __init__(self, knowledge: Knowledge, dropout: float) -> None:
        super().__init__()
        self.register_buffer("priors", knowledge.prior_logits(), persistent=False)
        self.scorer = nn.Sequential(
            nn.Linear(int(knowledge.match_features), _MATCH_WIDTH),
            nn.GELU(),
            Dropout(dropout),
            nn.Linear(_MATCH_WIDTH, _MATCH_WIDTH),
            nn.GELU(),
            nn.Linear(_MATCH_WIDTH, 1),
        )
        self.background = nn.Parameter(torch.tensor([1.0, -1.0]))

    def forward(self, matches: Matches) -> tuple[Tensor, Tensor]:
        """[B, L] logits of the training labels, and [B, C] of the candidates."""
        trained = len(self.priors)
        candidates = self.scorer(matches.features)[..., 0] + self.priors.mean()
        background = F.pad(self.priors * self.background[0] + self.background[1], (0, 1))
        column = matches.labels.where((matches.labels >= 0) & (matches.labels < trained), trained)
        return background.expand(len(candidates), -1).scatter(1, column, candidates)[:, :trained], candidates
