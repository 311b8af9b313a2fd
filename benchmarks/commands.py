"""Wall time of each command at a usual size and at ten times that, and the fixed costs of starting.

    python benchmarks/commands.py DATA --work DIR

DATA and DIR are those of accuracy.py. Each command is a fresh process, so its time includes imports and loading.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sets import SETS, TINY, trained_model
from timing import markdown, seconds_of, spread

GATIT = Path(sys.executable).with_name("gatit")
ANSWER = "import gatit, sys; gatit.load(sys.argv[1]).predict(['cough'])"
TRIPLES = 1_000_000


def run(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def sample(source: Path, rows: int, file: Path) -> Path:
    """The source is repeated, under new ids, if it is too short."""
    table = pd.read_parquet(source).sample(frac=1, random_state=0)
    table = table.iloc[np.arange(rows) % len(table)]
    file.parent.mkdir(exist_ok=True)
    table.assign(id=[f"{file.stem}-{row}" for row in range(rows)]).to_parquet(file, index=False)
    return file


def commands(data: Path, models: dict[str, Path], scratch: Path, times: int) -> Iterator[tuple[str, float]]:
    scratch.mkdir()
    short, long = data / "nhamcs/train.parquet", data / "codiesp/test.parquet"
    visits, reports = (
        sample(short, 2000 * times, scratch / "v.parquet"),
        sample(long, 100 * times, scratch / "r.parquet"),
    )
    out = "--out", scratch / "results.jsonl"
    yield "`check`, 2,000 visits", run(GATIT, "check", visits, "--graph", "icd10cm")
    yield "`predict`, 2,000 visits", run(GATIT, "predict", models["nhamcs"], visits, *out)
    yield "`predict`, 100 case reports", run(GATIT, "predict", models["codiesp"], reports, *out)
    yield "`evaluate`, 2,000 visits", run(GATIT, "evaluate", models["nhamcs"], visits, "--out", scratch / "report")
    for name, source, rows, what in (("nhamcs", short, 50, "visits"), ("codiesp", long, 2, "case reports")):
        few = sample(source, rows * times, scratch / "few.parquet")
        yield f"`predict --evidence`, {rows} {what}", run(GATIT, "predict", models[name], few, "--evidence", *out)
    pages = sample(data / "disease_pages/pages.parquet", 100 * times, scratch / "pages.parquet")
    yield "`graph build`, 100 pages", run(GATIT, "graph", "build", pages, "--out", scratch / "graph")
    few = sample(short, 500 * times, scratch / "tuning.parquet")
    sweep = "--graph", scratch.parent / "1/graph", "--encoder", TINY, "--trials", 2, "--epochs", 1
    yield "`tune`, 500 visits, 2 trials of an epoch, tiny encoder", run(GATIT, "tune", few, *sweep)


def preprocessing_rate(data: Path, name: str, records: int, scratch: Path) -> list[float]:
    """Records a second through the featurizer, on one core. The set's graph is filled up with random triples."""
    import torch

    from gatit.config import Settings
    from gatit.features.featurizer import Featurizer
    from gatit.features.fitting import draft_featurizer, finish_featurizer
    from gatit.knowledge.loading import load_graph
    from gatit.records.dataset import open_dataset

    changes = {"records": str(data / name), "model.encoder": TINY, "features.transr_epochs": 1}
    settings, graph = Settings().updated(changes), load_graph(str(data / SETS[name].graph), "utf-8")
    ends = [len(graph), len(graph.relations), len(graph)]
    extra = np.random.default_rng(0).integers(ends, size=(TRIPLES - len(graph.triples), 3), dtype=np.int32)
    graph.triples = np.unique(np.r_[graph.triples, extra], axis=0)
    dataset = open_dataset(settings)
    train = list(dataset.records("train"))[:20_000]
    draft_featurizer(settings, train, graph, dataset.measurements, scratch / name, scratch / "vectors")
    finish_featurizer(scratch / name, Featurizer(scratch / name).count(train))
    featurizer, cores, threads = Featurizer(scratch / name).loaded(), os.sched_getaffinity(0), torch.get_num_threads()
    torch.set_num_threads(1)
    os.sched_setaffinity(0, {min(cores)})
    seconds = seconds_of(lambda: featurizer.featurize(train[:records], training=True))
    os.sched_setaffinity(0, cores)
    torch.set_num_threads(threads)
    return [records / each for each in seconds]


def fixed_costs(data: Path, models: dict[str, Path], scratch: Path) -> Iterator[tuple[str, list[float]]]:
    for name, model in models.items():
        seconds = [run(sys.executable, "-c", ANSWER, model) for _ in range(3)]
        yield f"Python's start to the first answer, {SETS[name].title}, s", seconds
    yield "Preprocessing short notes (NHAMCS), records/s", preprocessing_rate(data, "nhamcs", 5000, scratch)
    yield "Preprocessing long notes (CodiEsp), records/s", preprocessing_rate(data, "codiesp", 500, scratch)
    few = sample(data / "nhamcs/train.parquet", 100, scratch / "few.parquet")
    train = GATIT, "train", few, "--graph", scratch / "1/graph", "--encoder", TINY, "--epochs", 1
    yield "All of `gatit train` on 100 visits, Ray's start and finish included, s", [run(*train) for _ in range(3)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps models")
    arguments = parser.parse_args()
    data, names = arguments.data, ("codiesp", "dialmed", "nhamcs")
    models = {name: trained_model(data, arguments.work / name, SETS[name], "default") for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"GATIT_HOME": f"{scratch}/home"}
        usual, tenfold = (dict(commands(data, models, Path(scratch, str(times)), times)) for times in (1, 10))
        rows = [[title, f"{usual[title]:.1f}", f"{tenfold[title]:.1f}"] for title in usual]
        print(markdown([["Command, and the usual size", "Seconds", "At ten times that"], *rows]), flush=True)
        rows = [[title, spread(figures)] for title, figures in fixed_costs(data, models, Path(scratch))]
        print("\n" + markdown([["Cost", "Measured"], *rows]))


if __name__ == "__main__":
    main()
