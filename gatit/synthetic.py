"""A synthetic cohort and its graph, for the demo and the tests. It imitates triage notes and is no medical source."""

import csv
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

# Mean, standard deviation, lowest, highest and decimals of each measurement, where no diagnosis moves it.
_USUAL = {
    "age": (45, 17, 18, 95, 0),
    "pulse": (78, 9, 40, 190, 0),
    "temperature_c": (36.8, 0.3, 35, 41.5, 1),
    "respiratory_rate": (15, 2, 8, 45, 0),
    "systolic_bp": (122, 11, 70, 240, 0),
    "spo2": (98, 1.2, 75, 100, 0),
}


class _Diagnosis(NamedTuple):
    code: str
    name: str
    system: str
    share: int
    symptoms: str
    treatment: str
    means: dict[str, float]


# Pneumonia and bronchitis, and hypertension and tension headache, differ mostly in their measurements.
# fmt: off
_DIAGNOSES = (
    _Diagnosis("J18", "Pneumonia", "Respiratory", 14, "cough, sputum, shortness of breath, chills, chest pain",
               "antibiotics", {"temperature_c": 39.0, "pulse": 106, "spo2": 91, "respiratory_rate": 24}),
    _Diagnosis("J20", "Acute bronchitis", "Respiratory", 10, "cough, sputum, shortness of breath, sore throat",
               "rest", {}),
    _Diagnosis("J45", "Asthma", "Respiratory", 11, "wheezing, chest tightness, shortness of breath, cough",
               "salbutamol", {"respiratory_rate": 23, "spo2": 94, "age": 32}),
    _Diagnosis("J11", "Influenza", "Respiratory", 10, "fever, muscle aches, runny nose, sore throat, chills",
               "oseltamivir", {"temperature_c": 38.7, "pulse": 96}),
    _Diagnosis("I21", "Myocardial infarction", "Circulatory", 8, "chest pain, sweating, arm pain, nausea",
               "aspirin", {"age": 67, "pulse": 98}),
    _Diagnosis("I10", "Hypertension", "Circulatory", 9, "headache, dizziness, blurred vision",
               "amlodipine", {"systolic_bp": 184, "age": 62}),
    _Diagnosis("G44", "Tension headache", "Nervous", 8, "headache, dizziness, neck pain", "ibuprofen", {}),
    _Diagnosis("G43", "Migraine", "Nervous", 8, "headache, photophobia, aura, nausea", "sumatriptan", {"age": 34}),
    _Diagnosis("A09", "Gastroenteritis", "Digestive", 11, "diarrhea, vomiting, abdominal pain, nausea",
               "oral rehydration", {"pulse": 94, "systolic_bp": 108}),
    _Diagnosis("K35", "Appendicitis", "Digestive", 4, "abdominal pain, loss of appetite, rebound tenderness, fever",
               "appendectomy", {"temperature_c": 38.1, "age": 27}),
    _Diagnosis("N30", "Cystitis", "Urinary", 9, "dysuria, urinary frequency, pelvic pain", "antibiotics", {}),
    _Diagnosis("N20", "Kidney stone", "Urinary", 1, "flank pain, hematuria, vomiting", "ibuprofen", {"pulse": 95}),
)
# fmt: on
_SYMPTOMS = sorted({symptom for diagnosis in _DIAGNOSES for symptom in diagnosis.symptoms.split(", ")})
_PRESENT = ("Reports {}.", "Presents with {}.", "Has had {} since yesterday.", "Complains of {} for three days.")
_ABSENT = ("Denies {}.", "No {}.", "Negative for {}.")
_FILLERS = ("Lives alone.", "Arrived by car.", "Works in an office.", "Alert and oriented.", "Takes daily walks.")


def write_cohort(folder: Path, records: int = 600, seed: int = 0) -> None:
    """Write `records.csv` and `graph/` into the folder."""
    draw = random.Random(seed)
    header = ["id", "chief_complaint", "text", *_USUAL, "sex", "labels"]
    _write_csv(folder / "records.csv", header, (_record(f"synthetic-{row}", draw) for row in range(records)))
    _write_graph(folder / "graph")


def _record(name: str, draw: random.Random) -> list[object]:
    drawn = draw.choices(_DIAGNOSES, [diagnosis.share for diagnosis in _DIAGNOSES], k=1 + (draw.random() < 0.2))
    diagnoses = list({diagnosis.system: diagnosis for diagnosis in drawn}.values())
    present: list[str] = []
    for diagnosis in diagnoses:
        symptoms = diagnosis.symptoms.split(", ")
        present += [symptom for symptom in draw.sample(symptoms, draw.randint(2, 3)) if symptom not in present]
    # A note denies another diagnosis's symptoms together, so that a reader who ignores negation is misled.
    absent = [symptom for symptom in draw.choice(_DIAGNOSES).symptoms.split(", ") if symptom not in present]
    absent = draw.sample(absent, min(len(absent), draw.randint(1, 3)))

    sentences = [draw.choice(_PRESENT).format(_listed(present, "and")), draw.choice(_FILLERS)]
    if absent:
        sentences.append(draw.choice(_ABSENT).format(_listed(absent, "or")))
    if draw.random() < 0.15:
        sentences.append(f"Mother had {draw.choice(_DIAGNOSES).name.lower()}.")
    draw.shuffle(sentences)
    complaint = present[0] if draw.random() < 0.8 else ""
    labels = ";".join(diagnosis.code for diagnosis in diagnoses)
    return [name, complaint, " ".join(sentences), *_measurements(diagnoses, draw), draw.choice("FM"), labels]


def _measurements(diagnoses: Sequence[_Diagnosis], draw: random.Random) -> list[str]:
    means = {name: mean for diagnosis in diagnoses for name, mean in diagnosis.means.items()}
    cells = []
    for name, (usual, spread, lowest, highest, decimals) in _USUAL.items():
        value = min(max(draw.gauss(means.get(name, usual), spread), lowest), highest)
        cells.append(f"{value:.{decimals}f}" if draw.random() < 0.9 else "")
    return cells


def _listed(items: Sequence[str], conjunction: str) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def _write_graph(folder: Path) -> None:
    entities = {f"symptom:{symptom}": (symptom, "symptom") for symptom in _SYMPTOMS}
    triples = []
    for diagnosis in _DIAGNOSES:
        system, treatment = f"system:{diagnosis.system.lower()}", f"treatment:{diagnosis.treatment}"
        entities[diagnosis.code] = diagnosis.name, "diagnosis"
        entities[system] = f"{diagnosis.system} diseases", "hierarchy"
        entities[treatment] = diagnosis.treatment, "treatment"
        triples += [(diagnosis.code, "is_a", system), (diagnosis.code, "has_treatment", treatment)]
        triples += [(diagnosis.code, "has_symptom", f"symptom:{name}") for name in diagnosis.symptoms.split(", ")]
    _write_csv(folder / "entities.csv", ["id", "name", "type"], ((key, *rest) for key, rest in entities.items()))
    _write_csv(folder / "triples.csv", ["head", "relation", "tail"], triples)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
