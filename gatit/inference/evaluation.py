"""Scores a model on a file of labelled records, keeping their rankings and none of their text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from tqdm import tqdm

from gatit.errors import GatitError
from gatit.inference.predictor import Predictor
from gatit.inference.slices import Slice, slice_records
from gatit.learning.metrics import GROUP_CUTOFFS, GROUPS, Outcomes, Ranking
from gatit.records.notes import prepare_note
from gatit.records.record import Record, is_blank

_RECORDS_AT_ONCE = 1024
_RANKS_KEPT = 100
_RESAMPLES = 200
_STANDARD_ERRORS = 1.96


@dataclass(repr=False)
class Evaluation:
    outcomes: Outcomes
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    slices: dict[str, list[Slice]]
    unscored: int
    """Records with no text to read. Their labels are misses."""
    unlabelled: int
    """Records with no label, which are left out."""


def evaluate(predictor: Predictor, records: Iterable[Record], slice_by: Sequence[str] = ()) -> Evaluation:
    rankings, patient_of = [], dict[str | int, int]()
    patients: list[int] = []
    values: dict[str, list[str]] = {column: [] for column in slice_by}
    unlabelled = 0
    stream = iter(tqdm(records, "Scoring", unit=" records", disable=None, leave=False))
    while chunk := list(islice(stream, _RECORDS_AT_ONCE)):
        labelled = [record for record in chunk if record.labels]
        unlabelled += len(chunk) - len(labelled)
        for record in labelled:
            patients.append(patient_of.setdefault(record.patient_id or len(patients), len(patient_of)))
            for column in slice_by:
                values[column].append(record.extra.get(column, ""))
        rankings.append(_rank(predictor, labelled))
    if not patients:
        raise GatitError("No record has a label, so there is nothing to score against.")

    ranking = _joined(rankings)
    outcomes = Outcomes(ranking, predictor.labels.counts[: predictor.labels.trained])
    metrics = outcomes.metrics()
    return Evaluation(
        outcomes,
        metrics,
        _intervals(outcomes, metrics, np.array(patients)),
        {column: slice_records(outcomes, values[column], np.array(patients)) for column in slice_by},
        unscored=int((ranking.labels[:, 0] < 0).sum()),
        unlabelled=unlabelled,
    )


def _rank(predictor: Predictor, records: Sequence[Record]) -> Ranking:
    """Only the ranks that some metric reads, so that memory does not grow with records times labels."""
    notes = (prepare_note(record, predictor.settings.notes, ()) for record in records)
    readable = np.flatnonzero([not is_blank(note.text + note.chief_complaint) for note in notes])
    truth = [predictor.labels.indexes(record.labels) for record in records]
    if not len(readable):
        return _blank(truth, 1)
    full = predictor.rank([records[row] for row in readable.tolist()])
    counts, ranked = predictor.labels.counts[full.labels], full.labels >= 0
    kept = full.selected | (np.arange(full.labels.shape[1]) < _RANKS_KEPT)
    for fewest, most in GROUPS.values():
        members = ranked & (counts >= fewest) & (counts <= most)
        kept |= members & (members.cumsum(axis=1) <= max(GROUP_CUTOFFS))
    ranking = _blank(truth, kept.sum(axis=1).max())
    places = readable[np.nonzero(kept)[0]], kept.cumsum(axis=1)[kept] - 1
    ranking.labels[places] = full.labels[kept]
    ranking.probabilities[places] = full.probabilities[kept]
    ranking.selected[places] = full.selected[kept]
    return ranking


def _blank(truth: list[np.ndarray], width: int) -> Ranking:
    shape = len(truth), width
    return Ranking(np.full(shape, -1, np.int32), np.zeros(shape, np.float32), np.zeros(shape, bool), truth)


def _joined(rankings: Sequence[Ranking]) -> Ranking:
    whole = _blank([row for part in rankings for row in part.truth], max(part.labels.shape[1] for part in rankings))
    start = 0
    for part in rankings:
        place = np.s_[start : start + len(part.truth), : part.labels.shape[1]]
        whole.labels[place], whole.probabilities[place] = part.labels, part.probabilities
        whole.selected[place] = part.selected
        start += len(part.truth)
    return whole


def _intervals(outcomes: Outcomes, metrics: dict[str, float], patients: np.ndarray) -> dict[str, tuple[float, float]]:
    """95%, from the spread of a bootstrap over patients. Percentiles would carry macro F1's resampling bias."""
    draw, count = np.random.default_rng(0), patients.max() + 1
    weights = (np.bincount(draw.integers(count, size=count), minlength=count)[patients] for _ in range(_RESAMPLES))
    resamples = [outcomes.metrics(each) for each in weights]
    intervals = {}
    for name, value in metrics.items():
        margin = _STANDARD_ERRORS * float(np.std([each[name] for each in resamples if name in each]))
        intervals[name] = max(value - margin, 0.0), min(value + margin, 1.0)
    return intervals
