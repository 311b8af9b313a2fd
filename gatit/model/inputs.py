"""What a network is built from, reads and returns.

Shapes, in every file of this folder: B records, W windows, T tokens in a window, S tokens in a record, H encoder
width, M measurements, N nodes, E edges, D graph width, L training labels, J neighbours of a label, C candidates.
"""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor

PRETRAINED = "pretrained.safetensors"
"""The encoder's first weights, which travel with the features so that workers need no model hub."""
CONTEXT, MENTIONED, OTHER = range(3)
"""The node types of eq. 6."""
STATUSES = 6
"""The five statuses of a finding, and a last one for a node that the note does not mention."""


@dataclass(repr=False)
class Knowledge:
    """What the features folder knows of the labels and the graph. The `text` model has no graph part."""

    encoder_config: dict[str, Any]
    records: Tensor
    label_counts: Tensor
    single_label: Tensor
    bin_edges: Tensor
    opening: Tensor
    closing: Tensor
    terms: Tensor
    match_features: Tensor
    relations: Tensor
    names: Tensor
    node_types: Tensor
    label_nodes: Tensor
    parents: Tensor
    neighbours: Tensor
    neighbour_relations: Tensor
    transr: Tensor

    @classmethod
    def load(cls, folder: Path) -> Self:
        values: dict[str, Any] = {field.name: torch.zeros(0) for field in fields(cls)}
        values |= load_file(folder / "knowledge.safetensors")
        return cls(**values | {"encoder_config": json.loads((folder / "encoder.json").read_bytes())})

    @property
    def trained(self) -> int:
        return int(self.label_counts.count_nonzero())

    def prior_logits(self) -> Tensor:
        """[L]: where output biases start."""
        share = (self.label_counts[: self.trained] / (self.records + 1)).clamp(max=0.99)
        return share.log() if self.single_label else share.logit()


class Tensors:
    def to(self, device: torch.device) -> Self:
        ahead = device.type != "cpu"  # a copy back to the host must be waited for before it is read
        moved = {
            name: value.to(device) if isinstance(value, Tensors) else value.to(device, non_blocking=ahead)
            for name, value in vars(self).items()
            if isinstance(value, Tensors | Tensor)
        }
        return type(self)(**vars(self) | moved)


@dataclass(repr=False)
class Windows(Tensors):
    tokens: Tensor
    """[W, T], as are the next two."""
    mask: Tensor
    is_chief: Tensor
    places: Tensor
    """[B, S]: where each of a record's tokens stands among the W × T."""
    record_mask: Tensor


@dataclass(repr=False)
class TextGraphs(Tensors):
    """The records' subgraphs as one graph. Its first B nodes are the context nodes; the N − B entities follow."""

    entities: Tensor
    statuses: Tensor
    record: Tensor
    """[N], as is the next."""
    types: Tensor
    source: Tensor
    """[E], as are the next two. Every edge has its reverse, and every node an edge to itself."""
    target: Tensor
    kind: Tensor
    kinds: Tensor
    """[kinds of edge, 3]: the relation, the source's type and the target's."""
    pair_tokens: Tensor | None = None
    """[N − B, T]: the note and the entity's name, for eq. 7."""
    pair_mask: Tensor | None = None


@dataclass(repr=False)
class Terms(Tensors):
    ids: Tensor
    weights: Tensor
    starts: Tensor


@dataclass(repr=False)
class Matches(Tensors):
    labels: Tensor
    """[B, C], padded with -1."""
    features: Tensor


@dataclass(repr=False)
class Batch(Tensors):
    windows: Windows
    numbers: Tensor
    """[B, M], NaN where missing."""
    truth: Tensor
    """[B, most labels of a record], padded with -1."""
    graphs: TextGraphs | None = None
    terms: Terms | None = None
    matches: Matches | None = None


@dataclass(repr=False)
class Scores(Tensors):
    """Each term's logits for K columns: the L training labels, then any candidates that are not among them."""

    logits: Tensor
    """[B, K, terms]. Beyond column L only the last term, the match term, has an opinion; the others are 0."""
    labels: Tensor
    """[B, K], with -1 for a column that is not in use."""

    def hits(self, truth: Tensor) -> Tensor:
        """[B, K]: whether each column is one of the record's labels."""
        return (self.labels[..., None] == truth[:, None]).any(-1) & (self.labels >= 0)
