"""Train each system on each data set, score it on `test`, and write the tables of docs/accuracy.md.

    python benchmarks/accuracy.py DATA --work DIR [--only SET/SYSTEM ...]

DATA holds the folders that SETS names. Results are kept in DIR, so a second call runs only what is missing.
"""

import argparse
import json
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tfidf import rank_with_tfidf

import gatit
from gatit import cli
from gatit.cluster.embedded import ray_session
from gatit.learning.metrics import Outcomes, Ranking
from gatit.records.reading import read_records
from gatit.settings.data import DataSettings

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
COLUMNS = {
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "recall": "recall",
    "recall_at_8": "recall@8",
    "recall_at_50": "recall@50",
    "rare_recall_at_50": "rare recall@50",
    "calibration_error": "calibration error",
}
RESAMPLES = 200
RANKS = 50
MARK = "<!-- tables -->"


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


def run(data: Path, work: Path, chosen: DataSet, system: str) -> dict[str, list[float]]:
    folder = records_folder(data, work, chosen)

    def read(part: str) -> list:
        return list(read_records(str(folder / f"{part}.parquet"), DataSettings(), labelled=True))

    if system == "tfidf":
        return with_intervals(*rank_with_tfidf(read("train"), read("valid"), read("test")))
    graph, model = data / chosen.graph, work / system
    if not model.exists():
        graph = shuffled_graph(graph, work / "graph") if system == "shuffled" else graph
        options = ["--graph", str(graph), "--encoder", chosen.encoder, "--name", "benchmark", "--out", str(model)]
        started = time.monotonic()
        cli.main(["train", str(folder), *options, *chosen.systems[system][1]])
        print(f"Trained in {(time.monotonic() - started) / 60:.1f} minutes.", flush=True)
    predictor = gatit.load(model)
    return with_intervals(predictor.rank(read("test")), predictor.labels.counts)


def with_intervals(ranking: Ranking, counts: np.ndarray) -> dict[str, list[float]]:
    """Each figure, and half the width of its 95% bootstrap interval over records."""
    width = max(RANKS, ranking.selected.any(0).nonzero()[0].max(initial=0) + 1)
    parts = (part[:, :width] for part in (ranking.labels, ranking.probabilities, ranking.selected))
    outcomes, rng = Outcomes(Ranking(*parts, ranking.truth), counts), np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(outcomes.records, size=outcomes.records), minlength=outcomes.records)
        for _ in range(RESAMPLES)
    )
    resampled = pd.DataFrame([outcomes.metrics(draw.astype(float)) for draw in draws])
    spread = (resampled.quantile(0.975) - resampled.quantile(0.025)) / 2
    return {name: [value, spread[name]] for name, value in outcomes.metrics().items()}


def table(work: Path, chosen: DataSet) -> str:
    lines = [
        f"### {chosen.title}",
        "",
        f"| System | {' | '.join(COLUMNS.values())} |",
        "|---" * (len(COLUMNS) + 1) + "|",
    ]
    missing = []
    for system, (title, _) in chosen.systems.items():
        if not (file := work / f"{system}.json").exists():
            missing.append(title)
            continue
        figures = json.loads(file.read_text())
        cells = ("{:.1f} ±{:.1f}".format(*100 * np.array(figures[name])) for name in COLUMNS)
        lines.append(f"| {title} | {' | '.join(cells)} |")
    return "\n".join(lines + (["", f"Not run: {'; '.join(missing)}."] if missing else []))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps models and results")
    parser.add_argument("--only", nargs="*", default=["*"], metavar="SET/SYSTEM", help="patterns such as 'codiesp/*'")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    arguments = parser.parse_args()
    for name, chosen in SETS.items():
        (work := arguments.work / name).mkdir(parents=True, exist_ok=True)
        for system in chosen.systems:
            result = work / f"{system}.json"
            if not result.exists() and any(fnmatch(f"{name}/{system}", pattern) for pattern in arguments.only):
                print(f"== {name}/{system}", flush=True)
                result.write_text(json.dumps(run(arguments.data, work, chosen, system)))
    before, _, after = arguments.page.read_text().split(MARK)
    tables = "\n\n".join(table(arguments.work / name, chosen) for name, chosen in SETS.items())
    arguments.page.write_text(f"{before}{MARK}\n\n{tables}\n\n{MARK}{after}")


if __name__ == "__main__":
    with ray_session():  # one Ray for all the runs
        main()
