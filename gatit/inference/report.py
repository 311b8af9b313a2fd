"""An evaluation as JSON and as one self-contained page. Neither holds a record's text or id."""

from dataclasses import asdict
from importlib import resources
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from scipy import sparse

from gatit.features.labels import Labels
from gatit.inference.evaluation import Evaluation
from gatit.inference.predictor import Predictor
from gatit.inference.slices import FEWEST_PATIENTS, SLICE_METRICS
from gatit.learning.metrics import GROUPS, Outcomes, f1_score, ratio

_TITLES = {
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "precision": "Precision",
    "recall": "Recall",
    "average_precision": "Average precision",
    "hamming_loss": "Hamming loss",
    "precision_at_1": "P@1",
    "precision_at_5": "P@5",
    "precision_at_8": "P@8",
    "recall_at_1": "R@1",
    "recall_at_5": "R@5",
    "recall_at_8": "R@8",
    "recall_at_50": "R@50",
    "rare_recall_at_50": "Rare labels' R@50",
    "calibration_error": "Calibration error",
}
_FREQUENCIES = {"0": 0, "1–3": 1, "4–10": 4, "11–30": 11, "31–99": 31, "100–999": 100, "1,000+": 1000}
_LARGEST_MATRIX = 20
_MOST_PAIRS = 15


def summary(predictor: Predictor, evaluation: Evaluation) -> dict[str, Any]:
    """What metrics.json holds."""
    return evaluation.metrics | {
        "model": {"name": predictor.name, "version": predictor.version},
        "records": evaluation.outcomes.records,
        "unscored_records": evaluation.unscored,
        "unlabelled_records": evaluation.unlabelled,
        "intervals": evaluation.intervals,
        "slices": {column: [asdict(each) for each in slices] for column, slices in evaluation.slices.items()},
    }


def metric_lines(evaluation: Evaluation) -> list[str]:
    return [
        f"{title:<20}{_percent(evaluation.metrics[name]):>6}  ({'–'.join(map(_percent, evaluation.intervals[name]))})"
        for name, title in _TITLES.items()
        if name in evaluation.metrics
    ]


def render_report(predictor: Predictor, evaluation: Evaluation) -> str:
    outcomes, labels = evaluation.outcomes, predictor.labels
    everyone = np.ones(outcomes.records)
    tallies = np.array(outcomes.per_label(everyone)).astype(int)  # hits, claimed and actual, by label
    binned, probability, correct = outcomes.reliability(everyone)
    in_play = np.flatnonzero(tallies[1:, : len(labels)].any(axis=0))
    has_matrix = predictor.single_label and len(in_play) <= _LARGEST_MATRIX

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": _percent, "thousands": "{:,}".format}
    template = environment.from_string((resources.files(__package__) / "report.html").read_text("utf-8"))
    return template.render(
        predictor=predictor,
        evaluation=evaluation,
        titles=_TITLES,
        groups=GROUPS,
        slice_metrics=SLICE_METRICS,
        fewest_patients=FEWEST_PATIENTS,
        frequencies=_by_frequency(outcomes, tallies),
        reliability=[(probability[at] / n, correct[at] / n, int(n)) for at, n in enumerate(binned) if n],
        diagnoses=_by_diagnosis(outcomes, labels, in_play, tallies),
        # A label that the model does not know could be anything, a pasted note included.
        unknown=int(tallies[2, len(labels) :].sum()),
        matrix=_matrix(outcomes, labels, in_play) if has_matrix else None,
        pairs=[] if has_matrix else _confused_pairs(outcomes, labels),
    )


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.{2 if 0 < fraction < 0.01 else 1}f}"


def _title(labels: Labels, label: int) -> str:
    return " ".join(dict.fromkeys([labels.spellings[label], labels.names[label]]))


def _by_frequency(outcomes: Outcomes, tallies: np.ndarray) -> list[tuple[str, int, float]]:
    """Each band of training records, its labels that occur here, and their mean F1."""
    band, f1 = np.digitize(outcomes.counts, list(_FREQUENCIES.values())) - 1, f1_score(*tallies)
    members = {name: (band == at) & (tallies[2] > 0) for at, name in enumerate(_FREQUENCIES)}
    return [(name, int(each.sum()), float(f1[each].mean())) for name, each in members.items() if each.any()]


def _by_diagnosis(outcomes: Outcomes, labels: Labels, shown: np.ndarray, tallies: np.ndarray) -> list[tuple[Any, ...]]:
    shown = shown[np.argsort(-tallies[2, shown], kind="stable")]
    hits, claimed, actual = tallies[:, shown]
    scores = np.array([ratio(hits, claimed), ratio(hits, actual), f1_score(hits, claimed, actual)]).T
    counts = np.array([outcomes.counts[shown], actual, claimed]).T
    return list(zip((_title(labels, label) for label in shown), counts.tolist(), scores.tolist(), strict=True))


def _together(outcomes: Outcomes, true: np.ndarray, claimed: np.ndarray) -> sparse.csr_array:
    """[labels, labels]: records in which one of the `true` labels meets one of the `claimed`. Both are masks."""
    shape = outcomes.records, len(outcomes.counts)
    truths = sparse.csr_array((true.astype(int), (outcomes.true_rows, outcomes.true_labels)), shape)
    claims = sparse.csr_array((claimed.astype(int), (outcomes.claimed_rows, outcomes.claimed_labels)), shape)
    return (truths.T @ claims).tocsr()


def _matrix(outcomes: Outcomes, labels: Labels, shown: np.ndarray) -> list[tuple[str, list[int]]]:
    counts = _together(outcomes, outcomes.true_labels >= 0, outcomes.claimed_labels >= 0)[shown][:, shown].toarray()
    return [(_title(labels, label), row) for label, row in zip(shown, counts.tolist(), strict=True)]


def _confused_pairs(outcomes: Outcomes, labels: Labels) -> list[tuple[str, str, int]]:
    """A label that was missed, and one that was wrongly selected for the same record."""
    size = len(outcomes.counts)
    claims = outcomes.claimed_rows * size + outcomes.claimed_labels
    missed = ~np.isin(outcomes.true_rows * size + outcomes.true_labels, claims) & (outcomes.true_labels < len(labels))
    pairs = _together(outcomes, missed, ~outcomes.claimed_hits).tocoo()
    commonest = np.lexsort((pairs.col, pairs.row, -pairs.data))[:_MOST_PAIRS]
    return [(_title(labels, pairs.row[at]), _title(labels, pairs.col[at]), int(pairs.data[at])) for at in commonest]
