"""Calibration, thresholds and the promise of recall, on simulated scores whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gatit.errors import GatitError
from gatit.learning.calibration import Calibration
from gatit.learning.metrics import compute_metrics
from gatit.learning.selection import Selection, best_f1, target_recall
from gatit.model.inputs import Scores

LABELS = 20
COUNTS = np.full(LABELS, 50)


def simulate(records, seed):
    torch.manual_seed(seed)
    logits = 2 * torch.randn(records, LABELS) - 2
    labels = torch.arange(LABELS).expand(records, -1)
    truth = labels.where(torch.rand(logits.shape) < logits.sigmoid(), -1)
    kept = (truth >= 0).any(1)
    return logits[kept], labels[kept], truth[kept]


def ranked(selection, logits, labels, truth):
    return selection.rank(logits.sigmoid().double(), labels, [row[row >= 0] for row in truth.numpy()], COUNTS)


def test_calibration_mends_an_overconfident_term_and_ignores_a_useless_one():
    logits, labels, truth = simulate(2000, 0)
    knowledge = SimpleNamespace(
        single_label=False, trained=LABELS, label_counts=torch.tensor(COUNTS), prior_logits=lambda: -torch.ones(LABELS)
    )
    scores, calibration = (
        Scores(torch.stack([3 * logits + 2, torch.randn_like(logits)], -1), labels),
        Calibration(knowledge, 2),
    )
    assert (calibration.probabilities(scores) - logits.sigmoid()).abs().mean() > 0.05
    calibration.fit(scores, truth)
    assert (calibration.probabilities(scores) - logits.sigmoid()).abs().mean() < 0.01


def test_no_plain_threshold_has_a_better_f1_than_the_chosen_one():
    records = simulate(300, 1)

    def f1(selection):
        return compute_metrics(ranked(selection, *records), COUNTS)["micro_f1"]

    assert f1(best_f1(ranked(Selection(), *records), COUNTS)) >= max(
        f1(Selection(t)) for t in np.linspace(0.02, 0.98, 49)
    )


def test_a_target_recall_holds_on_new_records_on_average():
    logits, _, truth = simulate(3000, 99)
    recalls = []
    for seed in range(40):
        threshold = target_recall(ranked(Selection(), *simulate(100, seed)), 0.9).threshold
        recalls.append((((logits.sigmoid() >= threshold) & (truth >= 0)).sum(1) / (truth >= 0).sum(1)).mean())
    assert 0.9 <= np.mean(recalls) <= 0.925


def test_a_recall_that_the_records_cannot_support_is_refused():
    with pytest.raises(GatitError, match="cannot be promised"):
        target_recall(ranked(Selection(), *simulate(5, 0)), 0.9)
