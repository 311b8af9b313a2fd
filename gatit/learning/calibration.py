"""From the terms' logits to one calibrated probability, by a small regression fitted on validation records."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from gatit.model.inputs import Knowledge, Scores

_PULL = 3.0  # towards the plain average, which is what few validation records should leave it near
_BENDS = torch.tensor([-4.0, -2.0, 0.0, 2.0])


class Calibration:
    """logit = Σ_terms (w + v × rarity) (logit_term − prior) + a × prior + b × rarity + c

    An unseen label has a line of its own through the match term's logit. For multi-label data the result then
    goes through a rising broken line, since one slope does not fit both the many small logits and the few large ones.
    """

    def __init__(self, knowledge: Knowledge, terms: int, weights: list[float] | None = None) -> None:
        self._single_label, self._trained = bool(knowledge.single_label), knowledge.trained
        self._priors = knowledge.prior_logits()
        counts = knowledge.label_counts[: self._trained].float()
        self._rarity = ((counts * counts.log()).sum() / counts.sum() - counts.log()) / 2
        self._average = torch.tensor(
            [1 / terms] * terms + [0.0] * terms + [1.0, 0.0, 0.0, 1.0, 0.0] + [0.0] * len(_BENDS)
        )
        self.weights = torch.tensor(weights) if weights else self._average

    def _inputs(self, scores: Scores) -> Tensor:
        label = scores.labels.clamp(0, self._trained - 1)
        is_trained = (scores.labels < self._trained)[..., None]
        prior, rarity = self._priors[label, None], self._rarity[label, None]
        gains, one = scores.logits - prior, torch.ones_like(prior)
        trained = torch.cat([gains, gains * rarity, prior, rarity, one], -1)
        return torch.cat([trained * is_trained, scores.logits[..., -1:] * ~is_trained, one * ~is_trained], -1)

    def _logits(self, inputs: Tensor, weights: Tensor) -> Tensor:
        logits = inputs @ weights[: -len(_BENDS)]
        if self._single_label:
            return logits
        slope_changes = F.pad(weights[-len(_BENDS) :], (1, 0)).exp().diff()
        return logits + (logits[..., None] - _BENDS).relu() @ slope_changes

    def probabilities(self, scores: Scores) -> Tensor:
        """[B, K]; 0 for a column that is not in use."""
        logits = self._logits(self._inputs(scores), self.weights).double().masked_fill(scores.labels < 0, -torch.inf)
        return logits.softmax(1) if self._single_label else logits.sigmoid()

    def fit(self, scores: Scores, truth: Tensor) -> None:
        inputs, hits, used = self._inputs(scores), scores.hits(truth), scores.labels >= 0
        if not self._single_label:
            inputs, hits = inputs[used], hits[used]
        weights = self._average.clone().requires_grad_()
        optimizer = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            logits = self._logits(inputs, weights)
            if self._single_label:
                total = -logits.masked_fill(~used, -1e4).log_softmax(1)[hits].sum()
            else:
                total = F.binary_cross_entropy_with_logits(logits, hits.float(), reduction="sum")
            total = (total + _PULL * (weights - self._average).square().sum()) / len(truth)
            total.backward()
            return total

        with torch.enable_grad():
            optimizer.step(loss)
        self.weights = weights.detach()


@dataclass(repr=False)
class Shortlist:
    """Each validation record's likeliest labels. Chosen by score alone, so that calibration on them is unbiased."""

    scores: Scores
    truth: Tensor
    half: Tensor

    def rows(self, chosen: Tensor) -> "Shortlist":
        scores = Scores(self.scores.logits[chosen], self.scores.labels[chosen])
        return Shortlist(scores, self.truth[chosen], self.half[chosen])
