"""TransR entity vectors: a triple is plausible when ‖M_r h + r − M_r t‖² is small."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.knowledge.graph import Graph

_BATCH = 2048
_MARGIN = 1.0


class TransR(nn.Module):
    def __init__(self, entities: int, relations: int, width: int) -> None:
        super().__init__()
        self.entities = nn.Embedding(entities, width, sparse=True)
        nn.init.normal_(self.entities.weight, std=width**-0.5)
        self.offsets = nn.Parameter(torch.zeros(relations, width))
        self.projections = nn.ParameterList(torch.eye(width) for _ in range(relations))

    def forward(self, heads: Tensor, relation: int, tails: Tensor) -> Tensor:
        """The distances of triples that share one relation."""
        difference = F.normalize(self.entities(heads), dim=-1) - F.normalize(self.entities(tails), dim=-1)
        return (difference @ self.projections[relation] + self.offsets[relation]).square().sum(-1)


def train_transr(graph: Graph, width: int, epochs: int) -> np.ndarray:
    """[entities, width] unit vectors. The seed is fixed, so that one graph has one set of vectors."""
    with torch.random.fork_rng(devices=[]), torch.sparse.check_sparse_tensor_invariants(False):
        torch.manual_seed(0)
        model = TransR(len(graph), len(graph.relations), width)
        optimizer = torch.optim.Adagrad(model.parameters(), lr=0.1)
        triples = torch.tensor(graph.triples, dtype=torch.long)
        by_relation = [triples[triples[:, 1] == relation] for relation in triples[:, 1].unique()]
        for _ in range(epochs):
            batches = [batch for rows in by_relation for batch in rows[torch.randperm(len(rows))].split(_BATCH)]
            for index in torch.randperm(len(batches)).tolist():
                heads, relations, tails = batches[index].T
                relation, impostors = int(relations[0]), torch.randint(len(graph), heads.shape)
                swap_head = torch.rand(heads.shape) < 0.5
                false = model(impostors.where(swap_head, heads), relation, tails.where(swap_head, impostors))
                optimizer.zero_grad()
                F.relu(_MARGIN + model(heads, relation, tails) - false).sum().backward()
                optimizer.step()
    return F.normalize(model.entities.weight.detach(), dim=-1).numpy()
