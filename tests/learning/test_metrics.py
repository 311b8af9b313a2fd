import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from gatit.learning.metrics import Outcomes, Ranking, compute_metrics

seeds = given(st.integers(0, 10_000))
quick = settings(max_examples=15, derandomize=True, deadline=None)


def random_case(seed, records=40, labels=60):
    draw = np.random.default_rng(seed)
    truth = draw.random((records, labels)) < 0.05
    truth[np.arange(records), draw.integers(labels, size=records)] = True
    scores = (0.7 * draw.random(truth.shape) + 0.3 * truth).round(2)  # rounded, so that there are ties
    return truth, scores, draw.choice([0, 10, 11, 99, 100], labels)


def ranking_of(truth, scores):
    order = np.argsort(-scores, axis=1, kind="stable")
    ranked = np.take_along_axis(scores, order, axis=1)
    return Ranking(order, ranked, ranked > 0.65, [np.flatnonzero(row) for row in truth])


@quick
@seeds
def test_agrees_with_scikit_learn(seed):
    truth, scores, counts = random_case(seed)
    chosen, present = scores > 0.65, np.flatnonzero(truth.any(axis=0))
    expected = {
        "micro_f1": sklearn.f1_score(truth, chosen, average="micro"),
        "macro_f1": sklearn.f1_score(truth, chosen, average="macro", labels=present),
        "tail_macro_f1": sklearn.f1_score(truth, chosen, average="macro", labels=present[counts[present] <= 10]),
        "precision": sklearn.precision_score(truth, chosen, average="micro"),
        "recall": sklearn.recall_score(truth, chosen, average="micro"),
        "average_precision": sklearn.average_precision_score(truth, scores, average="micro"),
        "hamming_loss": sklearn.hamming_loss(truth, chosen),
    }
    found = compute_metrics(ranking_of(truth, scores), counts)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@quick
@seeds
def test_ranked_figures_agree_with_a_literal_computation(seed):
    truth, scores, counts = random_case(seed)
    ranking = ranking_of(truth, scores)
    found = compute_metrics(ranking, counts)
    groups = {"": counts >= 0, "head_": counts == 100, "middle_": np.isin(counts, [11, 99]), "tail_": counts <= 10}
    for prefix, member in groups.items():
        rows = [
            ([label for label in order if member[label]], {label for label in true if member[label]})
            for order, true in zip(ranking.labels, ranking.truth, strict=True)
        ]
        for k in (1, 8):
            tallies = np.array([(len(true & set(order[:k])), len(true)) for order, true in rows if true])
            assert found[f"{prefix}precision_at_{k}"] == pytest.approx(np.mean(tallies[:, 0] / k))
            assert found[f"{prefix}recall_at_{k}"] == pytest.approx(np.mean(tallies[:, 0] / tallies[:, 1]))

    gaps = np.zeros(10)
    for row, order in enumerate(ranking.labels):
        for label in order[:3]:
            gaps[min(int(scores[row, label] * 10), 9)] += scores[row, label] - truth[row, label]
    assert found["calibration_error"] == pytest.approx(np.abs(gaps).sum() / (3 * len(truth)))


@quick
@seeds
def test_weighting_records_is_repeating_them(seed):
    truth, scores, counts = random_case(seed)
    rows = np.random.default_rng(seed).integers(len(truth), size=len(truth))
    weighted = Outcomes(ranking_of(truth, scores), counts).metrics(np.bincount(rows, minlength=len(truth)))
    assert weighted == pytest.approx(compute_metrics(ranking_of(truth[rows], scores[rows]), counts))


def test_a_label_that_is_unranked_or_unknown_is_a_miss():
    ranking = Ranking(
        labels=np.array([[0, 1], [-1, -1]]),
        probabilities=np.array([[0.9, 0.2], [0, 0]]),
        selected=np.array([[True, False], [False, False]]),
        truth=[np.array([0, 0, 1, 7]), np.array([2])],
    )
    found = compute_metrics(ranking, np.array([50, 3, 3]))
    assert (found["precision"], found["recall"], found["average_precision"]) == (1, 0.25, 0.5)
    assert found["recall_at_50"] == found["rare_recall_at_50"] == pytest.approx(1 / 3)
    assert found["calibration_error"] == pytest.approx((0.1 + 0.8) / 2)
    assert "head_recall_at_8" not in found
