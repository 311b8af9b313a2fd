"""`gatit demo`: train on a synthetic cohort and show a few diagnoses."""

import argparse
import shlex

_NAME = "gatit-demo"
_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
_NOTES = (
    "CC: cough. Three days of chills, sputum and shortness of breath. T 39.1C, HR 112, SpO2 90%.",
    "Dysuria and urinary frequency since yesterday. Denies fever or cough.",
    "Chest pain and sweating for an hour. No fever. Mother had asthma.",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    import gatit
    from gatit.cluster.inputs import open_inputs
    from gatit.cluster.training import train
    from gatit.config import Settings
    from gatit.storage.home import private_folder
    from gatit.synthetic import write_cohort

    cohort = private_folder("demo")
    write_cohort(cohort)
    print(f"Generated a synthetic cohort and graph in {cohort}. No patient is real; the model is for show only.\n")
    records = str(cohort / "records.csv")
    given = {"records": records, "graph": str(cohort / "graph"), "name": _NAME, "model.encoder": _ENCODER}
    uri = train(open_inputs(Settings().updated(given | {"cluster.workers": 1})))

    for note, result in zip(_NOTES, gatit.load(uri).predict(_NOTES, top_k=3), strict=True):
        print(f"\nSynthetic note: {note}")
        for diagnosis in result["diagnoses"]:
            mark = "*" if diagnosis["selected"] else " "
            print(f"  {mark} {diagnosis['probability']:4.0%}  {diagnosis['label']:<6} {diagnosis['name']}")
    print("\n* selected by the model. Decision support for research; not a medical device.\n\nNext:")
    print(f"  gatit serve models:/{_NAME}@champion")
    print(f"  gatit predict models:/{_NAME}@champion {shlex.quote(records)} --out results.csv")
    print("  gatit train YOUR_RECORDS.csv --graph icd10cm")
