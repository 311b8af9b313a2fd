"""How well ranked diagnoses agree with the true ones. Every figure is a fraction.

Shapes: N records, K ranks, L labels.
"""

from dataclasses import dataclass

import numpy as np

RARE = 10  # most training records of a rare label
GROUPS = {"head": (100, np.inf), "middle": (RARE + 1, 99), "tail": (0, RARE)}  # DKEC's, by training records
CUTOFFS = (1, 5, 8, 50)
GROUP_CUTOFFS = (1, 8)
CALIBRATED_RANKS = 3
CALIBRATION_BINS = 10


@dataclass(repr=False, eq=False)
class Ranking:
    """Each record's diagnoses, best first, padded with label -1 and probability 0."""

    labels: np.ndarray  # [N, K] int
    probabilities: np.ndarray  # [N, K] float
    selected: np.ndarray  # [N, K] bool
    truth: list[np.ndarray]
    """Each record's true labels. One that its row lacks is a miss."""


def compute_metrics(ranking: Ranking, counts: np.ndarray) -> dict[str, float]:
    """`counts[i]` is the number of training records of label i, and 0 beyond its end."""
    return Outcomes(ranking, counts).metrics()


class Outcomes:
    """A ranking matched against its truth once, so that any resample or slice of the records is cheap to score.

    `weights` [N] says how many times each record counts.
    """

    def __init__(self, ranking: Ranking, counts: np.ndarray) -> None:
        self.ranking = ranking
        self.records = len(ranking.truth)
        labels = ranking.labels
        truth = np.concatenate([np.zeros(0, np.int64), *ranking.truth]).astype(np.int64)
        size = int(max(len(counts), labels.max(initial=0) + 1, truth.max(initial=0) + 1))
        self.counts = np.pad(counts, (0, size - len(counts)))  # [L]
        self._labels_in_play = max(len(counts), 1)

        rows = np.repeat(np.arange(self.records), [len(row) for row in ranking.truth])
        self.true_rows, self.true_labels = np.divmod(np.unique(rows * size + truth), size)
        found, ranks = np.nonzero(labels[self.true_rows] == self.true_labels[:, None])
        self.hits = np.zeros(labels.shape, bool)  # [N, K]
        self.hits[self.true_rows[found], ranks] = True
        self._true_ranks = np.full(len(self.true_rows), np.inf)
        self._true_ranks[found] = ranks

        self.claimed_rows, ranks = np.nonzero(ranking.selected & (labels >= 0))
        self.claimed_labels = labels[self.claimed_rows, ranks]
        self.claimed_hits = self.hits[self.claimed_rows, ranks]

        # Precision matters only where recall changes: at the probabilities of the hits.
        self._thresholds = np.unique(ranking.probabilities[self.hits])
        self._passed = np.searchsorted(self._thresholds, ranking.probabilities, side="right") * (labels >= 0)
        self._per_record = self._ranking_scores("", np.ones(size, bool), CUTOFFS)
        for group, (fewest, most) in GROUPS.items():
            members = (self.counts >= fewest) & (self.counts <= most)
            self._per_record |= self._ranking_scores(f"{group}_", members, GROUP_CUTOFFS)

    def metrics(self, weights: np.ndarray | None = None) -> dict[str, float]:
        """A figure for a group of labels is left out when no record has one of them."""
        weights = np.ones(self.records) if weights is None else weights
        hits, claimed, actual = self.per_label(weights)
        f1 = f1_score(hits, claimed, actual)
        binned, probability, correct = self.reliability(weights)
        scores = {
            "micro_f1": f1_score(hits.sum(), claimed.sum(), actual.sum()),
            "macro_f1": ratio(f1.sum(), np.count_nonzero(actual)),
            "precision": ratio(hits.sum(), claimed.sum()),
            "recall": ratio(hits.sum(), actual.sum()),
            "average_precision": self._average_precision(weights),
            "hamming_loss": ratio((claimed + actual - 2 * hits).sum(), weights.sum() * self._labels_in_play),
            "calibration_error": ratio(np.abs(probability - correct).sum(), binned.sum()),
        }
        rare = weights[self.true_rows] * (self.counts[self.true_labels] <= RARE)
        if rare.any():
            scores["rare_recall_at_50"] = ratio(rare[self._true_ranks < 50].sum(), rare.sum())
        for name, (values, counted) in self._per_record.items():
            if total := weights @ counted:
                scores[name] = weights @ values / total
        for group, (fewest, most) in GROUPS.items():
            if (members := (self.counts >= fewest) & (self.counts <= most) & (actual > 0)).any():
                scores[f"{group}_macro_f1"] = f1[members].mean()
        return {name: float(value) for name, value in scores.items()}

    def per_label(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[L] each: how often a label was rightly selected, selected, and true."""
        claims, size = weights[self.claimed_rows], len(self.counts)
        return (
            np.bincount(self.claimed_labels, claims * self.claimed_hits, size),
            np.bincount(self.claimed_labels, claims, size),
            np.bincount(self.true_labels, weights[self.true_rows], size),
        )

    def reliability(self, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """Per bin of probability, over each record's first ranks: diagnoses, their summed probability, true ones."""
        first = np.s_[:, :CALIBRATED_RANKS]
        probabilities = self.ranking.probabilities[first].astype(np.float64)
        bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int).ravel()
        counted = weights[:, None] * (self.ranking.labels[first] >= 0)
        return tuple(
            np.bincount(bins, (counted * value).ravel(), CALIBRATION_BINS)
            for value in (1, probabilities, self.hits[first])
        )

    def _average_precision(self, weights: np.ndarray) -> np.ndarray:
        spread, size = np.broadcast_to(weights[:, None], self.hits.shape), len(self._thresholds) + 1
        claimed = np.bincount(self._passed.ravel(), spread.ravel(), size)[::-1]
        gained = np.bincount(self._passed[self.hits], spread[self.hits], size)[::-1]
        return ratio(gained @ ratio(gained.cumsum(), claimed.cumsum()), weights[self.true_rows].sum())

    def _ranking_scores(
        self, prefix: str, members: np.ndarray, cutoffs: tuple[int, ...]
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """P@k and R@k per record, ranking only the member labels, and which records have such a label."""
        actual = np.bincount(self.true_rows, members[self.true_labels], self.records)
        ranked = members[self.ranking.labels] & (self.ranking.labels >= 0)
        rows, columns = np.nonzero(self.hits & ranked)
        places = ranked.cumsum(axis=1, dtype=np.int32)[rows, columns]
        scores = {}
        for k in cutoffs:
            found = np.bincount(rows[places <= k], minlength=self.records)
            scores[f"{prefix}precision_at_{k}"] = found / k, actual > 0
            scores[f"{prefix}recall_at_{k}"] = ratio(found, actual), actual > 0
        return scores


def f1_score(hits: np.ndarray, claimed: np.ndarray, actual: np.ndarray) -> np.ndarray:
    return ratio(2 * hits, claimed + actual)


def ratio(part: np.ndarray | float, whole: np.ndarray | np.integer | float) -> np.ndarray:
    """Zero where the whole is zero."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=np.not_equal(whole, 0))
