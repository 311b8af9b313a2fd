"""Scoring the validation records, and fitting the calibration and thresholds to them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.learning.batches import Collator
from gatit.learning.calibration import Calibration, Shortlist
from gatit.learning.metrics import Ranking, compute_metrics
from gatit.learning.selection import Selection, best_f1, target_recall
from gatit.learning.shards import by_token_budget, read_shard
from gatit.learning.workers import gather, rank_and_size
from gatit.model.inputs import Knowledge, Scores
from gatit.model.network import Network

_SHORTLIST = 256
_LONG_SHORTLIST = 4096  # a softmax, and a promise of recall, depend on the unlikely labels too
_FITTED_CELLS = 4_000_000  # records × labels that the calibration's few weights are fitted to


@torch.no_grad()
def score_shards(network: Network, settings: Settings, knowledge: Knowledge, shards: Sequence[str]) -> Shortlist:
    """Workers take turns at the same batches, so that their number changes nothing. Each gets the whole result."""
    network.eval()
    (rank, workers), device = rank_and_size(), network.bias.device
    collate, average = Collator(settings, knowledge), Calibration(knowledge, network.terms)
    most = _LONG_SHORTLIST if settings.training.target_recall or knowledge.single_label else _SHORTLIST
    batches = ((table, rows) for table in map(read_shard, shards) for rows in by_token_budget(table, device))
    parts = []
    for turn, (table, rows) in enumerate(batches):
        if turn % workers == rank:
            batch = collate(table.take(rows))
            scores = network(batch.to(device)).to(torch.device("cpu"))
            best = average.probabilities(scores).topk(min(most, scores.labels.shape[1])).indices
            logits = scores.logits.take_along_dim(best[..., None], 1)
            half = torch.tensor(table["half"].to_numpy()[rows])
            parts.append((turn, logits, scores.labels.gather(1, best), batch.truth, half))
    _, logits, labels, truth, halves = zip(*sorted(gather(parts), key=lambda part: part[0]), strict=True)
    return Shortlist(Scores(_stack(logits, 0), _stack(labels, -1)), _stack(truth, -1), torch.cat(halves))


def _stack(parts: Sequence[Tensor], fill: int) -> Tensor:
    width = max(part.shape[1] for part in parts)
    return torch.cat(
        [F.pad(part, (0, 0) * (part.dim() - 2) + (0, width - part.shape[1]), value=fill) for part in parts]
    )


def decide(shortlist: Shortlist, settings: Settings, knowledge: Knowledge) -> dict[str, Any]:
    """The calibration, selection and validation metrics of one epoch, as JSON."""
    counts, target = knowledge.label_counts.numpy(), settings.training.target_recall
    # The promise of recall needs records that took no part in picking the epoch or the calibration.
    picking = shortlist.rows(shortlist.half == 0) if target else shortlist
    if target and len(picking.truth) in (0, len(shortlist.truth)):
        raise GatitError("There are too few validation patients to keep half of them for training.target_recall.")
    calibration = Calibration(knowledge, shortlist.scores.logits.shape[-1])
    fitted = picking.rows(torch.arange(0, len(picking.truth), picking.scores.labels.numel() // _FITTED_CELLS + 1))
    calibration.fit(fitted.scores, fitted.truth)

    def rank(records: Shortlist, selection: Selection) -> Ranking:
        truth = [row[row >= 0] for row in records.truth.numpy()]
        return selection.rank(calibration.probabilities(records.scores), records.scores.labels, truth, counts)

    selection = Selection()
    if target:
        selection = target_recall(rank(shortlist.rows(shortlist.half == 1), selection), target)
    elif not knowledge.single_label:
        selection = best_f1(rank(picking, selection), counts)
    metrics = compute_metrics(rank(picking, selection), counts)
    metrics |= {"score": metrics["average_precision"], "records": len(picking.truth)}
    validation = {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
    return {"calibration": calibration.weights.tolist(), "selection": asdict(selection), "validation": validation}
