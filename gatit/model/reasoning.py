"""Reasoning over the text subgraph: the modified GAT (eq. 16–25), then the GCN readout (eq. 26–30)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.model.dropout import Dropout
from gatit.model.edges import count_by, softmax_by, sum_by
from gatit.model.inputs import STATUSES, Knowledge, TextGraphs
from gatit.settings.model import ModelSettings

HEADS = 4
_TYPES = 3


def mlp(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, width))


class GATLayer(nn.Module):
    """For an edge i → j, with x = [h; u′; ρ′]:

        m = f_m([h_i; u′_i; r_ij])    γ = f_q(x_i) · f_k([x_j; r_ij]) / √d    α = softmax over i's edges × their number
        h_j ← GELU(LayerNorm(Σ_i α m) + h_j)

    f_m and f_k are linear, so their node and edge parts are computed apart: once per node and per kind of edge.
    """

    def __init__(self, width: int, extras: bool) -> None:
        super().__init__()
        self._message_inputs = width + width // 2 * extras
        self.query, self.key = nn.Linear(width * (1 + extras), width), nn.Linear(width * (1 + extras), width)
        self.message = nn.Linear(self._message_inputs, width)
        self.edge_parts = nn.Linear(width, 2 * width, bias=False) if extras else None
        self.norm = nn.LayerNorm(width)

    def forward(self, h: Tensor, extras: Tensor, kinds: Tensor, kind: Tensor, source: Tensor, target: Tensor) -> Tensor:
        """`extras` is [u′; ρ′] per node, `kinds` is r per kind of edge, and `kind` is each edge's."""
        x, heads = torch.cat([h, extras], -1), (HEADS, h.shape[1] // HEADS)
        query = self.query(x).float().index_select(0, source)
        key = self.key(x).float().index_select(0, target)
        message = self.message(x[:, : self._message_inputs]).float().index_select(0, source)
        if self.edge_parts:
            key_part, message_part = self.edge_parts(kinds).float().chunk(2, -1)
            key, message = key + key_part.index_select(0, kind), message + message_part.index_select(0, kind)
        gamma = (query * key).unflatten(1, heads).sum(-1) * heads[1] ** -0.5
        alpha = softmax_by(gamma, source, len(h)) * count_by(source, len(h))[source]
        received = sum_by((message.unflatten(1, heads) * alpha[..., None]).flatten(1), target, len(h))
        return F.gelu(self.norm(received) + h)


class GCNLayer(nn.Linear):
    """H ← ReLU(D^-½ (A + I) D^-½ H W + b)"""

    def convolve(self, h: Tensor, source: Tensor, target: Tensor) -> Tensor:
        scale = count_by(source, len(h)).rsqrt()
        return self(sum_by((h * scale).index_select(0, source), target, len(h)) * scale).relu()


class NodeExtras(nn.Module):
    """f_u, f_ρ and f_r (eq. 17, 18, 20). A finding's status refines its node type."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.types, self.statuses = nn.Embedding(_TYPES, width // 2), nn.Embedding(STATUSES, width // 2)
        self.relevance = mlp(1, width // 2)
        self.edges = mlp(relations + 2 * _TYPES, width)
        self._sizes = relations, _TYPES, _TYPES

    def forward(self, graphs: TextGraphs, relevance: Tensor) -> tuple[Tensor, Tensor]:
        padding = (0, 0, len(graphs.types) - len(graphs.entities), 0)
        types = self.types(graphs.types) + F.pad(self.statuses(graphs.statuses), padding)
        extras = torch.cat([types, self.relevance(F.pad(relevance[:, None], padding, value=1))], -1)
        kinds = [F.one_hot(column, size) for column, size in zip(graphs.kinds.T, self._sizes, strict=True)]
        return extras, self.edges(torch.cat(kinds, 1).float())


class SubgraphReasoning(nn.Module):
    def __init__(self, settings: ModelSettings, knowledge: Knowledge, text_width: int) -> None:
        super().__init__()
        width, has_extras = settings.graph_width, settings.ablation != "no_extras"
        self.entities = nn.Linear(knowledge.transr.shape[1], width)
        self.context = nn.Linear(text_width, width) if settings.ablation != "no_context" else None
        # Eq. 8's relations, and one for a node's edge to itself.
        self.extras = NodeExtras(2 * (int(knowledge.relations) + 1) + 1, width) if has_extras else None
        self.layers = nn.ModuleList(GATLayer(width, has_extras) for _ in range(settings.gat_layers))
        self.readout = GCNLayer(width, width) if settings.ablation != "no_gcn" else None
        self.dropout = Dropout(settings.dropout)

    def forward(self, graphs: TextGraphs, note: Tensor, transr: Tensor, relevance: Tensor) -> Tensor:
        """[B, D]: the paper's K. `transr` and `relevance` have one row per entity of `graphs`."""
        entities = self.entities(transr * transr.shape[1] ** 0.5).float()
        context = self.context(note).float() if self.context else entities.new_zeros(len(note), entities.shape[1])
        h = torch.cat([context, entities])
        extras = self.extras(graphs, relevance) if self.extras else (h[:, :0], h[:0])
        for layer in self.layers:
            h = self.dropout(layer(h, *extras, graphs.kind, graphs.source, graphs.target))
        if self.readout:
            h = self.readout.convolve(h, graphs.source, graphs.target).float()
        return sum_by(h, graphs.record, len(note)) / count_by(graphs.record, len(note))
