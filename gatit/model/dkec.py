"""DKEC: label vectors from a heterogeneous graph transformer, which attend to the note's tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.config import Settings
from gatit.model.dropout import Dropout
from gatit.model.edges import softmax_by, sum_by
from gatit.model.inputs import Batch, Knowledge, Scores
from gatit.model.label_attention import LabelAttention
from gatit.model.network import Classifier, Network

_LAYERS = 2
_HEADS = 8


def _typed(rows: Tensor, weights: Tensor, sizes: list[int]) -> Tensor:
    """Multiply rows that are sorted by type, `sizes` of each, by their type's matrix."""
    return torch.cat([part @ weight for part, weight in zip(rows.split(sizes), weights, strict=True)]).float()


class HGTLayer(nn.Module):
    """For an edge s → t of relation r, per head, with Q, K, V and A chosen by node type:

        a = softmax over t's edges of μ_r (K h_s W_r^att) · Q h_t / √d        m_t = Σ a (V h_s W_r^msg)
        h_t ← LayerNorm(h_t + λ (A m_t − h_t)), with λ = σ(skip of t's type)

    Nodes are sorted by type and edges by relation.
    """

    def __init__(self, width: int, type_sizes: list[int], relation_sizes: list[int], dropout: float) -> None:
        super().__init__()
        self._type_sizes, self._relation_sizes, head = type_sizes, relation_sizes, width // _HEADS
        self.qkv = nn.Parameter(torch.randn(len(type_sizes), width, 3 * width) / width**0.5)
        self.output = nn.Parameter(torch.randn(len(type_sizes), width, width) / width**0.5)
        self.skip = nn.Parameter(torch.zeros(len(type_sizes)))
        self.relation_keys = nn.Parameter(torch.eye(head).repeat(len(relation_sizes), _HEADS, 1, 1))
        self.relation_messages = nn.Parameter(torch.eye(head).repeat(len(relation_sizes), _HEADS, 1, 1))
        self.priorities = nn.Parameter(torch.ones(len(relation_sizes), _HEADS))
        self.norm, self.dropout = nn.LayerNorm(width), Dropout(dropout)

    def forward(self, h: Tensor, types: Tensor, source: Tensor, target: Tensor) -> Tensor:
        query, key, value = _typed(h, self.qkv, self._type_sizes).chunk(3, -1)
        key = self._by_relation(key, self.relation_keys * self.priorities[..., None, None], source)
        scores = (key * query.index_select(0, target)).unflatten(1, (_HEADS, -1)).sum(-1)
        weights = softmax_by(scores * (h.shape[1] // _HEADS) ** -0.5, target, len(h))
        messages = self._by_relation(value, self.relation_messages, source).unflatten(1, (_HEADS, -1))
        received = sum_by((messages * weights[..., None]).flatten(1), target, len(h))
        updated = self.dropout(_typed(received, self.output, self._type_sizes))
        return self.norm(torch.lerp(h, updated, self.skip.sigmoid()[types, None]))

    def _by_relation(self, nodes: Tensor, per_head: Tensor, source: Tensor) -> Tensor:
        matrices = torch.stack([torch.block_diag(*heads) for heads in per_head])
        return _typed(nodes.index_select(0, source), matrices, self._relation_sizes)


class LabelGraph(nn.Module):
    """D* = Linear(HGT(G)), over the labels and their neighbours, from frozen name vectors."""

    names: Tensor
    types: Tensor
    source: Tensor
    target: Tensor
    labels: Tensor

    def __init__(self, knowledge: Knowledge, width: int, dropout: float) -> None:
        super().__init__()
        labels, linked = knowledge.label_nodes[: knowledge.trained], knowledge.neighbours >= 0
        centres, neighbours = labels[:, None].expand_as(linked)[linked], knowledge.neighbours[linked].long()
        nodes = torch.cat([labels, neighbours]).unique()
        nodes = nodes[knowledge.node_types[nodes].argsort(stable=True)]
        place = torch.zeros(len(knowledge.names), dtype=torch.long).index_put_((nodes,), torch.arange(len(nodes)))
        forward, relations = knowledge.neighbour_relations[linked].long(), 2 * int(knowledge.relations)
        # A label's edge to itself, under a relation of its own, keeps a graph without triples trainable.
        relation = torch.cat([forward, (forward + relations // 2) % max(relations, 1), labels * 0 + relations])
        ends = torch.cat([centres, neighbours, labels]), torch.cat([neighbours, centres, labels])
        relation, source, target = torch.stack([relation, place[ends[0]], place[ends[1]]]).unique(dim=1)
        _, types, type_sizes = knowledge.node_types[nodes].unique(return_inverse=True, return_counts=True)
        names = knowledge.names[nodes].float() * knowledge.names.shape[1] ** 0.5
        buffers = {"names": names, "types": types, "source": source, "target": target, "labels": place[labels]}
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor, persistent=False)

        sizes = type_sizes.tolist(), relation.unique(return_counts=True)[1].tolist()
        self.inputs, self.outputs = nn.Linear(names.shape[1], width), nn.Linear(width, width)
        self.layers = nn.ModuleList(HGTLayer(width, *sizes, dropout) for _ in range(_LAYERS))

    def forward(self) -> Tensor:
        h = self.inputs(self.names).float()
        for layer in self.layers:
            h = layer(h, self.types, self.source, self.target)
        return self.outputs(h[self.labels])


class DKEC(Network):
    def __init__(self, settings: Settings, knowledge: Knowledge) -> None:
        super().__init__(settings, knowledge)
        width = 2 * settings.model.graph_width
        self.graph = LabelGraph(knowledge, width, settings.model.dropout)
        self.attention = LabelAttention(self.text.width, width)
        self.outputs = nn.Parameter(torch.randn(knowledge.trained, width) * 0.02)
        # Attention may ignore a token, so measurements get a path of their own.
        self.measured = Classifier(self.text.width, knowledge.trained) if self.text.numbers else None

    def compute_label_side(self) -> Sequence[Tensor]:
        return (self.graph(),)

    def forward(self, batch: Batch) -> Scores:
        text, (queries,) = self.text(batch), self.label_side()
        tokens = self.dropout(torch.cat([text.vector[:, None], text.tokens], 1))
        mask = F.pad(text.mask, (1, 0), value=True)
        logits = self.attention(tokens, mask, queries, self.outputs) + self.bias
        return self.scores(logits + self.measured(tokens[:, 0]) if self.measured else logits)
