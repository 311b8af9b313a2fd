"""The data sets that the benchmarks use, and the systems that are trained on them."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gatit import cli

ROOT = Path(__file__).parents[1]
MINILM, TINY = "sentence-transformers/all-MiniLM-L6-v2", "google/bert_uncased_L-2_H-128_A-2"
PAPER = ["--config", str(ROOT / "pipelines/configs/paper.yaml")]
MAIN = {
    "tfidf": ("TF-IDF", []),
    "text": ("`text`", ["--model", "text"]),
    "paper": ("The paper's GATiT", PAPER),
    "dkec": ("DKEC", ["--model", "dkec"]),
    "default": ("**Default**", []),
    "icd10cm": ("Default, `--graph icd10cm`", ["--graph", "icd10cm"]),
}
BARE = ["--set", "model.match=false", "--set", "model.words=false", "--set", "model.label_vectors=false"]
ABLATIONS = ("mhsa", "no_gcn", "no_attention", "no_diseases", "no_context", "no_extras")
VARIANTS = {
    "shuffled": ("Default, shuffled graph", []),
    "recall": ("Default, target recall 90%", ["--set", "training.target_recall=0.9"]),
    "no_match": ("Default without the match term", BARE[:2]),
    "no_words": ("Default without the word score", BARE[2:4]),
    "no_label_vectors": ("Default without label vectors", BARE[4:]),
    "bare": ("GATiT without our additions", BARE),
    **{name: (f"… and `{name}`", [*BARE, "--set", f"model.ablation={name}"]) for name in ABLATIONS},
}


class DataSet(NamedTuple):
    title: str
    folder: str
    graph: str
    encoder: str
    systems: dict[str, tuple[str, list[str]]]
    rows: dict[str, int] | None = None


SETS = {
    "codiesp": DataSet("CodiEsp", "codiesp", "graph_icd10", MINILM, MAIN),
    "nhamcs": DataSet("NHAMCS", "nhamcs", "graph_icd10", MINILM, MAIN),
    "dialmed": DataSet(
        "DialMed",
        "dialmed",
        "graph_chinese",
        "google-bert/bert-base-chinese",
        {name: system for name, system in MAIN.items() if name != "icd10cm"},  # its labels are no ICD codes
    ),
    "small": DataSet(
        "Ablations: a sample of NHAMCS",
        "nhamcs",
        "graph_icd10",
        TINY,
        MAIN | VARIANTS,
        {"train": 3000, "valid": 1000, "test": 4000},
    ),
}


def records_folder(data: Path, work: Path, chosen: DataSet) -> Path:
    if chosen.rows is None:
        return data / chosen.folder
    (work / "records").mkdir(exist_ok=True)
    for part, rows in chosen.rows.items():
        if not (file := work / f"records/{part}.parquet").exists():
            pd.read_parquet(data / chosen.folder / file.name).sample(rows, random_state=0).to_parquet(file, index=False)
    return work / "records"


def shuffled_graph(graph: Path, folder: Path) -> Path:
    """The same entities and names, with each relation's tails dealt out at random."""
    folder.mkdir(exist_ok=True)
    triples = pd.read_parquet(graph / "triples.parquet")
    rng = np.random.default_rng(0)
    triples["tail"] = triples.groupby("relation")["tail"].transform(lambda tails: rng.permutation(tails.to_numpy()))
    triples.to_parquet(folder / "triples.parquet")
    pd.read_parquet(graph / "entities.parquet").to_parquet(folder / "entities.parquet")
    return folder


def trained_model(data: Path, work: Path, chosen: DataSet, system: str) -> Path:
    graph, model = data / chosen.graph, work / system
    if not model.exists():
        graph = shuffled_graph(graph, work / "graph") if system == "shuffled" else graph
        options = ["--graph", str(graph), "--encoder", chosen.encoder, "--name", "benchmark", "--out", str(model)]
        started = time.monotonic()
        cli.main(["train", str(records_folder(data, work, chosen)), *options, *chosen.systems[system][1]])
        print(f"Trained in {(time.monotonic() - started) / 60:.1f} minutes.", flush=True)
    return model
