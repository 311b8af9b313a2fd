"""Does deleting a diagnosis's top evidence lower its probability more than deleting random spans of that length?

usage: python benchmarks/evidence.py MODEL RECORDS [NOTES]
"""

import json
import random
import sys
import time
from dataclasses import replace
from itertools import islice

import numpy as np

import gatit
from gatit.inference.evidence import probabilities_of
from gatit.inference.predictor import Predictor
from gatit.records.reading import read_records
from gatit.records.record import Record

DIAGNOSES = 3
RANDOM_DRAWS = 5
Place = tuple[str, int, int]


def deleted(record: Record, spans: list[Place]) -> Record:
    """Cut out, where the evidence itself only blanks."""
    texts = {field: list(getattr(record, field)) for field in ("chief_complaint", "text")}
    for field, start, end in spans:
        texts[field][start:end] = [""] * (end - start)
    return replace(record, chief_complaint="".join(texts["chief_complaint"]), text="".join(texts["text"]) or ".")


def moved(record: Record, span: Place, draw: random.Random) -> Place:
    field, start, end = span
    elsewhere = draw.randint(0, len(getattr(record, field)) - (end - start))
    return field, elsewhere, elsewhere + end - start


def measure(predictor: Predictor, records: list[Record]) -> dict[str, float]:
    draw, rows, seconds, without_evidence = random.Random(0), [], [], 0
    for record in records:
        started = time.perf_counter()
        (result,) = predictor.predict([record], evidence=True)
        seconds.append(time.perf_counter() - started)
        for diagnosis in result["diagnoses"][:DIAGNOSES]:
            top = next((item for item in diagnosis["evidence"] if item["spans"] and item["weight"] > 0), None)
            if top is None:
                without_evidence += 1
                continue
            spans = [(span["field"], span["start"], span["end"]) for span in top["spans"]]
            controls = [[moved(record, span, draw) for span in spans] for _ in range(RANDOM_DRAWS)]
            variants = [deleted(record, each) for each in [spans, *controls]]
            label = predictor.labels.index(diagnosis["label"]) or 0
            drops = diagnosis["probability"] - probabilities_of(predictor, variants, [label])[:, 0]
            length = sum(end - start for _, start, end in spans)
            rows.append((diagnosis["probability"], length, drops[0], drops[1:].mean(), np.abs(drops[1:]).mean()))
    probability, length, top_drop, random_drop, random_change = np.mean(rows, axis=0)
    return {
        "diagnoses": len(rows),
        "diagnoses_without_text_evidence": without_evidence,
        "mean_probability": probability,
        "mean_characters_deleted": length,
        "mean_drop_top_evidence": top_drop,
        "mean_drop_random_spans": random_drop,
        "mean_absolute_change_random_spans": random_change,
        "ratio_to_absolute_change": top_drop / random_change,
        "median_seconds_per_note": float(np.median(seconds)),
    }


def main(model: str, file: str, notes: str = "25") -> None:
    predictor = gatit.load(model)
    records = (record for record in read_records(file, predictor.settings.data, labelled=False) if not record.is_empty)
    figures = measure(predictor, list(islice(records, int(notes))))
    print(json.dumps({name: round(value, 4) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
