"""What drove each diagnosis, by occlusion: take a part of the record out, and ask the model again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
_NEAR_DIAGNOSES = 10  # findings near the first so many diagnoses are proposed first
_LEAST_WEIGHT = 0.05  # in log-odds; below it lies the rounding of bf16 and int8
_LEAST_SHARE = 0.1  # of the strongest weight
_LEAST_RISE = 0.005  # in probability: nothing speaks against a diagnosis that is certain either way
_LEAST_PROBABILITY = 1e-5
_MOST_FOR, _MOST_AGAINST = 5, 3
_MARGIN = 1.5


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

    def remoteness(finding: Proposal) -> float:
        return min(len(path(finding, node)) or np.inf for node in nodes[:_NEAR_DIAGNOSES])

    findings = sorted(of_findings(result["findings"]), key=remoteness)
    measurements = _measurements(predictor, record, note.numbers)
    names = [[predictor.graph.names[node], *predictor.graph.aliases[node]] for node in nodes[:_MOST_PROPOSALS]]
    passages = _passages(record, findings, measurements, names)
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
            for at in _strongest(proposals, weights, probabilities[1:, column] - probabilities[0, column])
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
    record: Record, findings: list[Proposal], measurements: list[Proposal], names: list[list[str]]
) -> list[Proposal]:
    """`names` holds each diagnosis's name and then its aliases."""
    texts = {"chief_complaint": record.chief_complaint, "text": record.text}
    budget = int(np.clip(_CHARACTERS_RESCORED // sum(map(len, texts.values())), _FEWEST_PROPOSALS, _MOST_PROPOSALS))
    words, third = NoteWords(texts), budget // 3
    named = [proposal for each in names for proposal in words.shared_with(each[:1])]
    aliased = [proposal for each in names for proposal in words.shared_with(each)]
    pointed = _distinct([*findings[:third], *named[:third], *aliased, *findings])[: 2 * third]
    # Clauses cover whatever the names and the graph do not foresee.
    clauses = words.clauses(budget - len(pointed))
    unexplained = [clause for clause in clauses if not any(map(clause.overlaps, findings + measurements))]
    return _distinct([*pointed, *clauses, *words.single_words(unexplained, budget - len(pointed) - len(clauses))])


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


def _strongest(proposals: Sequence[Proposal], weights: np.ndarray, rises: np.ndarray) -> list[int]:
    """From the strongest for the diagnosis to the strongest against it. `rises` is what each one's absence adds."""
    strength = np.abs(weights)
    matters = (strength >= max(_LEAST_WEIGHT, _LEAST_SHARE * weights.max())) & ((weights > 0) | (rises >= _LEAST_RISE))
    kept: list[int] = []
    for at in sorted(np.flatnonzero(matters).tolist(), key=lambda at: proposals[at].generality):
        # A passage must say clearly more than the findings and the narrower passages that it touches.
        touched = (other for other in kept if proposals[at].overlaps(proposals[other]))
        if proposals[at].kind != "text" or all(strength[at] > _MARGIN * strength[other] for other in touched):
            kept.append(at)
    kept.sort(key=lambda at: -weights[at])
    return [at for at in kept if weights[at] > 0][:_MOST_FOR] + [at for at in kept if weights[at] < 0][-_MOST_AGAINST:]
