"""Which of the ranked diagnoses the model commits to."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gatit.arrays import owners
from gatit.errors import GatitError
from gatit.learning.metrics import Ranking

_RARITY_POWERS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)
_MICRO_F1_SLACK = 0.003


@dataclass
class Selection:
    threshold: float | None = None
    """None selects the likeliest diagnosis alone."""
    rarity_power: float = 0.0
    """A label's threshold is `threshold` × (its count / the commonest label's) to this power."""

    def rank(self, probabilities: Tensor, labels: Tensor, truth: list[np.ndarray], counts: np.ndarray) -> Ranking:
        ordered, order = probabilities.sort(descending=True, stable=True)
        ranked = labels.gather(1, order).numpy()
        if self.threshold is None:
            selected = np.broadcast_to(np.arange(ranked.shape[1]) == 0, ranked.shape)
        else:
            selected = _eased(ordered.numpy(), ranked, counts, self.rarity_power) >= self.threshold
        return Ranking(ranked, ordered.numpy(), selected & (ranked >= 0), truth)


def _eased(probabilities: np.ndarray, labels: np.ndarray, counts: np.ndarray, power: float) -> np.ndarray:
    return probabilities * (counts.max() / np.maximum(counts[labels], 1)) ** power


def _hits(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """Which ranked labels are true, and each record's number of true labels."""
    sizes = np.array([len(labels) for labels in ranking.truth])
    keys = np.arange(len(sizes))[:, None] << 32 | ranking.labels
    return np.isin(keys, owners(sizes) << 32 | np.concatenate(ranking.truth)), sizes


def best_f1(ranking: Ranking, counts: np.ndarray) -> Selection:
    """The threshold of best micro F1, eased for rare labels as far as that costs next to none of it."""
    hits, sizes = _hits(ranking)
    likely = ranking.probabilities >= min(0.01, ranking.probabilities.max())
    options = []
    for power in _RARITY_POWERS:
        eased = _eased(ranking.probabilities[likely], ranking.labels[likely], counts, power)
        order = np.argsort(-eased)
        f1 = 2 * np.cumsum(hits[likely][order]) / (np.arange(1, len(order) + 1) + sizes.sum())
        last = int(f1.argmax())
        options.append((f1[last], Selection(float(eased[order[last : last + 2]].mean()), power)))
    best = max(f1 for f1, _ in options)
    return [selection for f1, selection in options if f1 >= best - _MICRO_F1_SLACK][-1]


def target_recall(ranking: Ranking, target: float) -> Selection:
    """Conformal risk control: the highest threshold whose expected recall on a new record is at least `target`."""
    hits, sizes = _hits(ranking)
    order = np.argsort(-ranking.probabilities[hits])
    # The record to come is counted as a miss, which makes the bound hold for any number of records.
    per_record = np.cumsum(1 / sizes[np.nonzero(hits)[0]][order]) / (len(sizes) + 1)
    # Users also count recall over all diagnoses, where records with many weigh more.
    recall = np.minimum(per_record, np.arange(1, len(order) + 1) / (sizes.sum() + sizes.max()))
    reached = np.flatnonzero(recall >= target)
    if not len(reached):
        most = math.floor(100 * recall.max(initial=0))
        raise GatitError(
            f"A recall of {target:.0%} cannot be promised: the {len(sizes)} validation records kept for it support "
            f"{most}% at most, so lower training.target_recall or add records."
        )
    return Selection(float(ranking.probabilities[hits][order[reached[0]]]))
