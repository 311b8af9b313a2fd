"""What drove each diagnosis, by occlusion: take a part of the record out, and ask the model again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from gatit.inference.graph_paths import paths_of
from gatit.inference.proposals import NoteWords, Proposal, Span, of_findings
from gatit.records.notes import measurement_for
from gatit.records.numbers import stated_numbers
from gatit.records.record import Record

if TYPE_CHECKING:
    from gatit.inference.predictor import Predictor

# A record is rescored once per proposal, so a longer one gets fewer.
_CHARACTERS_RESCORED = 160_000
_FEWEST_PROPOSALS, _MOST_PROPOSALS = 12, 64
_LEAST_WEIGHT = 0.05  # in log-odds; below it lies the rounding of bf16
_LEAST_PROBABILITY = 1e-5
_MOST_FOR, _MOST_AGAINST = 5, 3
_LENGTH_PENALTY = 0.25  # a span 16 times as long must weigh twice as much to displace one that it overlaps


def add_evidence(predictor: Predictor, record: Record, result: dict[str, Any]) -> None:
    """Fill in the `evidence` of each of the result's diagnoses."""
    note, _ = predictor.featurizer.read(record)
    # The sections that are left out are blank already, so that taking out a heading cannot bring one back.
    own_complaint = note.chief_complaint if record.chief_complaint.strip() else ""
    record = replace(record, text=note.text, chief_complaint=own_complaint, labels=[])
    labels = [predictor.labels.index(diagnosis["label"]) or 0 for diagnosis in result["diagnoses"]]
    nodes = [int(predictor.labels.nodes[label]) for label in labels]

    def path(proposal: Proposal, node: int) -> list[str]:
        start = predictor.graph.find(proposal.details["entity"])
        if start is None or predictor.settings.model.kind == "text":
            return []
        return paths_of(predictor.graph).between(start, node)

    passages = _passages(predictor, record, result["findings"], nodes, path)
    measurements = _measurements(predictor, record, note.numbers)
    variants = [record, *(blanked(record, passage.spans) for passage in passages)]
    for measurement in measurements:
        others = {name: value for name, value in note.numbers.items() if name != measurement.name}
        variants.append(replace(blanked(record, measurement.spans), numbers=others))
    probabilities = probabilities_of(predictor, variants, labels)
    log_odds = logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))

    proposals = passages + measurements
    for column, (diagnosis, node) in enumerate(zip(result["diagnoses"], nodes, strict=True)):
        weights = log_odds[0, column] - log_odds[1:, column]
        diagnosis["evidence"] = [
            {
                "kind": proposals[at].kind,
                "name": proposals[at].name,
                **proposals[at].details,
                "spans": [span._asdict() for span in proposals[at].spans],
                "weight": float(weights[at]),
                "probability_without": float(probabilities[at + 1, column]),
                **({"path": path(proposals[at], node)} if proposals[at].kind == "finding" else {}),
            }
            for at in _strongest(proposals, weights)
        ]


def blanked(record: Record, spans: Iterable[Span]) -> Record:
    """The record with spaces in place of the spans."""
    texts = {"chief_complaint": list(record.chief_complaint), "text": list(record.text)}
    for field, start, end in spans:
        texts[field][start:end] = " " * (end - start)
    variant = replace(record, chief_complaint="".join(texts["chief_complaint"]), text="".join(texts["text"]))
    return replace(variant, text=".") if variant.is_empty else variant


def probabilities_of(predictor: Predictor, records: Sequence[Record], labels: Sequence[int]) -> np.ndarray:
    """[records, labels]. Zero where the model no longer considers the label."""
    ranking = predictor.rank(records)
    return np.array([(ranking.probabilities * (ranking.labels == label)).sum(axis=1) for label in labels]).T


def _passages(
    predictor: Predictor,
    record: Record,
    findings: list[dict[str, Any]],
    nodes: Sequence[int],
    path: Callable[[Proposal, int], list[str]],
) -> list[Proposal]:
    texts = {"chief_complaint": record.chief_complaint, "text": record.text}
    budget = int(np.clip(_CHARACTERS_RESCORED // sum(map(len, texts.values())), _FEWEST_PROPOSALS, _MOST_PROPOSALS))
    words, graph = NoteWords(texts), predictor.graph

    def remoteness(finding: Proposal) -> float:
        return min(len(path(finding, node)) or np.inf for node in nodes[:_MOST_PROPOSALS])

    found = sorted(of_findings(findings), key=remoteness)
    named = [proposal for node in nodes for proposal in words.shared_with([graph.names[node]])]
    aliased = [proposal for node in nodes for proposal in words.shared_with([graph.names[node], *graph.aliases[node]])]
    third = budget // 3
    pointed = _distinct([*found[:third], *named[:third], *aliased, *found])[: 2 * third]
    # Clauses cover whatever the names and the graph do not foresee.
    passages = pointed + words.clauses(budget - len(pointed))
    return _distinct([*passages, *words.single_words(budget - len(passages))])


def _measurements(predictor: Predictor, record: Record, numbers: dict[str, float]) -> list[Proposal]:
    """A measurement goes together with the text's statements of it, which would otherwise take its place."""
    stated = [
        (measurement_for(name, predictor.measurements), Span(field, start, end))
        for field in ("chief_complaint", "text")
        for name, _, start, end in stated_numbers(getattr(record, field), predictor.settings.notes)
    ]
    return [
        Proposal("measurement", name, tuple(span for said, span in stated if said == name), {"value": value})
        for name, value in numbers.items()
    ]


def _distinct(proposals: Iterable[Proposal]) -> list[Proposal]:
    first: dict[frozenset[Span], Proposal] = {}
    for proposal in proposals:
        first.setdefault(frozenset(proposal.spans), proposal)
    return list(first.values())


def _strongest(proposals: Sequence[Proposal], weights: np.ndarray) -> list[int]:
    """Those that do not overlap, from the strongest for the diagnosis to the strongest against it."""
    lengths = np.array([max((span.end - span.start for span in each.spans), default=1) for each in proposals])
    room = {True: _MOST_FOR, False: _MOST_AGAINST}
    kept: list[int] = []
    for at in np.argsort(-np.abs(weights) / lengths**_LENGTH_PENALTY, kind="stable").tolist():
        is_for = bool(weights[at] > 0)
        taken = (span for other in kept for span in proposals[other].spans)
        if abs(weights[at]) < _LEAST_WEIGHT or not room[is_for]:
            continue
        if not any(span.overlaps(own) for span in taken for own in proposals[at].spans):
            kept.append(at)
            room[is_for] -= 1
    return sorted(kept, key=lambda at: -weights[at])
