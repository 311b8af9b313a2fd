"""What all networks share, and the `text` control."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from gatit.config import Settings
from gatit.model.dropout import Dropout
from gatit.model.inputs import Batch, Knowledge, Scores
from gatit.model.text import MultiFilterCNN, TextRepresentation, Transformer


class Network(nn.Module):
    terms = 1
    """How many separately trained logits it gives per label."""

    def __init__(self, settings: Settings, knowledge: Knowledge) -> None:
        super().__init__()
        encoder: Transformer | MultiFilterCNN
        if settings.model.kind == "dkec-cnn":
            encoder = MultiFilterCNN(knowledge.encoder_config)
        else:
            encoder = Transformer(knowledge, settings.training.precision)
        self.text = TextRepresentation(encoder, knowledge)
        self.dropout = Dropout(settings.model.dropout)
        self.bias = nn.Parameter(knowledge.prior_logits())
        self._stored_label_side: Sequence[Tensor] | None = None

    def compute_label_side(self) -> Sequence[Tensor]:
        """Whatever does not depend on the note."""
        return ()

    def label_side(self) -> Sequence[Tensor]:
        """Computed anew in each training step, and once for all inference."""
        if self.training or torch.is_grad_enabled():
            return self.compute_label_side()
        if self._stored_label_side is None:
            self._stored_label_side = self.compute_label_side()
        return self._stored_label_side

    def train(self, mode: bool = True) -> Self:
        self._stored_label_side = None
        return super().train(mode)

    def freeze_for_inference(self) -> None:
        self.eval().requires_grad_(False)
        if isinstance(self.text.encoder, Transformer):
            self.text.encoder.freeze_for_inference()

    def scores(self, *terms: Tensor) -> Scores:
        labels = torch.arange(len(self.bias), device=self.bias.device).expand(len(terms[0]), -1)
        return Scores(torch.stack([term.float() for term in terms], -1), labels)


class Classifier(nn.Module):
    """Eq. 42's W_out, from zero, so that training starts at the labels' frequencies."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(labels, width))
        # Adam moves each weight alike, so without this a wider encoder would take larger steps.
        self._scale = 8 / width**0.5

    def forward(self, note: Tensor, extra_weights: Tensor | float = 0) -> Tensor:
        return (note @ (self.weight * self._scale + extra_weights).T).float()


class TextOnly(Network):
    """The control: the same encoder, text length and numbers, and no graph."""

    def __init__(self, settings: Settings, knowledge: Knowledge) -> None:
        super().__init__(settings, knowledge)
        self.classifier = Classifier(self.text.width, knowledge.trained)

    def forward(self, batch: Batch) -> Scores:
        return self.scores(self.classifier(self.dropout(self.text(batch).vector)) + self.bias)
