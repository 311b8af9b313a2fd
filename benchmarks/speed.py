"""Time gatit's default model beside text-only peers, on the same encoder, notes and cores, and print the table.

    python benchmarks/speed.py DATA --work DIR [--only SET/WORK ...]

DATA and DIR are those of accuracy.py, whose default models are used, and trained if they are missing.
"""

import argparse
import asyncio
import multiprocessing
import pickle
import subprocess
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import peers
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors.torch import load_model
from sets import SETS, trained_model
from timing import (
    REPEATS,
    Timed,
    encoder_operations,
    inference_format,
    isolated,
    markdown,
    matrix_rates,
    seconds_of,
    spread,
    training_format,
    typical,
)
from traffic import CLIENTS, free_port, time_service

import gatit
from gatit.cluster.chunks import in_chunks
from gatit.config import validate_settings
from gatit.features.featurizer import Featurizer
from gatit.hardware import keep_few_cpu_kernels
from gatit.inference.folder import WEIGHTS, read_manifest
from gatit.inference.results_file import write_results
from gatit.learning.batches import Collator, token_counts
from gatit.learning.loop import accumulate, plan
from gatit.learning.metrics import Outcomes
from gatit.learning.shards import shuffled_batches
from gatit.learning.step import TrainingStep
from gatit.model.inputs import Knowledge
from gatit.model.kinds import build_network
from gatit.records.reading import read_records
from gatit.records.record import Record

CPU = torch.device("cpu")
RECORDS = {"codiesp": (32, 96), "dialmed": (48, 64), "nhamcs": (512, 1024)}
"""Timed in each repeat: for training, and for inference."""
MOST_TRAINING_RECORDS = 4096  # that the timed batches are drawn from
TRAINING_FORMAT, INFERENCE_FORMAT = training_format(CPU), inference_format(CPU)
Row = tuple[str, Timed | list[float]]


@dataclass
class Case:
    name: str
    model: Path
    train: Path
    sample: Path
    """Test records at evenly spaced quantiles of length."""

    def __post_init__(self) -> None:
        self.knowledge = Knowledge.load(self.model)
        self.settings = validate_settings(read_manifest(self.model)["settings"])
        self.peer = str(self.settings.model.encoder), self.knowledge.trained
        self.batch_size = plan(self.settings, int(self.knowledge.records))[0]

    def records(self, file: Path) -> list[Record]:
        return list(read_records(str(file), self.settings.data, labelled=True))[:MOST_TRAINING_RECORDS]

    def texts(self, file: Path) -> list[str]:
        return [f"{record.chief_complaint} {record.text}".strip() for record in self.records(file)]

    def operations(self, rows: pa.Table) -> float:
        windows = Collator(self.settings, self.knowledge)(rows).windows
        return encoder_operations(self.knowledge.encoder_config, windows.mask.sum(1).numpy())


def time_training(case: Case) -> Timed:
    keep_few_cpu_kernels()
    rows, size = Featurizer(case.model).featurize(case.records(case.train), training=True), case.batch_size
    batches = [batch for batch in shuffled_batches(rows, size, np.random.default_rng(0)) if len(batch) == size]
    batches = typical(batches, [token_counts(batch).sum() for batch in batches], RECORDS[case.name][0] // size)
    network, collate = build_network(case.settings, case.knowledge), Collator(case.settings, case.knowledge)
    load_model(network, case.model / WEIGHTS)
    step = TrainingStep(network, case.settings, bool(case.knowledge.single_label), total_steps=1000)

    def train(batches: list[pa.Table]) -> None:
        for done, batch in enumerate(batches):
            accumulate(step, collate, batch, CPU)
            step.update(done)

    train(batches[:1])
    work = 3 * sum(map(case.operations, batches))
    return Timed(seconds_of(lambda: train(batches)), size * len(batches), work, TRAINING_FORMAT)


def training(case: Case) -> list[Row]:
    peer = *case.peer, case.texts(case.train), RECORDS[case.name][0]
    return [
        ("gatit", isolated(time_training, case)),
        ("`Trainer`, default", isolated(peers.time_trainer, *peer, None)),
        ("`Trainer`, tuned", isolated(peers.time_trainer, *peer, case.batch_size)),
    ]


def time_prediction(case: Case) -> Timed:
    """What `gatit predict` does once the model is loaded: from a file of records to a file of results."""
    predictor, records = gatit.load(case.model), case.records(case.sample)

    def predict() -> None:
        chunks = in_chunks(read_records(str(case.sample), case.settings.data, labelled=False))
        write_results(map(predictor.predict, chunks), str(case.sample.with_suffix(".jsonl")), 10, False)

    predictor.predict(records[:2])
    work = case.operations(predictor.featurizer.featurize(records))
    return Timed(seconds_of(predict), len(records), work, INFERENCE_FORMAT)


def prediction(case: Case) -> list[Row]:
    texts = case.texts(case.sample)
    return [
        ("gatit", isolated(time_prediction, case)),
        ("`pipeline`", isolated(peers.time_pipeline, *case.peer, texts)),
        ("ONNX Runtime, int8", isolated(peers.time_onnx, case.peer[0], texts, case.sample.with_name("peer.onnx"))),
    ]


def serving(case: Case) -> tuple[list[Row], list[Row], float]:
    """Throughput, latency, and the replica's megabytes after both."""
    records, texts, port = case.records(case.sample), case.texts(case.sample), free_port()
    fields = [{"chief_complaint": each.chief_complaint, "text": each.text, "numbers": each.numbers} for each in records]
    work = case.operations(Featurizer(case.model).featurize(records))
    command = [Path(sys.executable).with_name("gatit"), "serve", case.model, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as service:
        try:
            ours = asyncio.run(time_service(port, fields, REPEATS))
            processes = psutil.Process(service.pid).children(recursive=True)
            memory = max(each.memory_info().rss for each in processes if "ServeReplica" in " ".join(each.cmdline()))
        finally:
            service.terminate()
    peer = multiprocessing.get_context("spawn").Process(target=peers.serve_pipeline, args=(*case.peer, port))
    peer.start()
    try:
        theirs = asyncio.run(time_service(port, [{"text": text} for text in texts], REPEATS))
    finally:
        peer.terminate()
        peer.join()
    title, their_work = "`pipeline` behind FastAPI", peers.operations(case.peer[0], texts)
    throughput: list[Row] = [
        ("gatit", Timed(ours[0], len(records), work, INFERENCE_FORMAT)),
        (title, Timed(theirs[0], len(records), their_work, "fp32")),
    ]
    return throughput, [("gatit", ours[1]), (title, theirs[1])], memory / 1e6


def micro_f1(case: Case, precision: str) -> float:
    predictor = gatit.load(case.model, precision=precision)
    records = list(read_records(str(case.train.with_stem("test")), case.settings.data, labelled=True))
    return 100 * Outcomes(predictor.rank(records), predictor.labels.counts).metrics()["micro_f1"]


def measure(case: Case, work: str) -> dict[str, Any]:
    """Each kind of work has its rows, or else a text for each system."""
    if work == "accuracy":
        systems = {"gatit": "auto", "gatit, `--precision fp32`": "fp32"}
        return {"Micro F1 on `test`": {name: f"{micro_f1(case, each):.2f}" for name, each in systems.items()}}
    if work == "train":
        return {"Training, records/s": training(case)}
    if work == "predict":
        return {"Prediction, records/s": prediction(case)}
    throughput, latency, megabytes = serving(case)
    return {
        f"HTTP, {CLIENTS} clients, records/s": throughput,
        "HTTP, one client, ms": latency,
        "Replica's memory, MB": {"gatit": f"{megabytes:,.0f}"},
    }


def cells(results: dict[str, Any], rates: dict[str, float]) -> dict[tuple[str, str], str]:
    """One set's column, by work and system."""
    column = {}
    for work, rows in results.items():
        if isinstance(rows, dict):
            column |= {(work, system): text for system, text in rows.items()}
            continue
        seconds = [
            np.median(each.seconds) / each.records if isinstance(each, Timed) else np.median(each) for _, each in rows
        ]
        for (system, figures), theirs in zip(rows, seconds, strict=True):
            text = figures.cell(rates) if isinstance(figures, Timed) else spread(1000 * np.array(figures))
            column[work, system] = text if system == "gatit" else f"{text}, **{theirs / seconds[0]:.1f}×**"
    return column


def open_case(data: Path, work: Path, name: str) -> Case:
    folder, model = data / SETS[name].folder, trained_model(data, work, SETS[name], "default")
    test = pq.read_table(folder / "test.parquet")
    rows = typical(range(len(test)), [len(text or "") for text in test["text"].to_pylist()], RECORDS[name][1])
    pq.write_table(test.take(np.random.default_rng(0).permutation(rows)), work / "sample.parquet")
    return Case(name, model, folder / "train.parquet", work / "sample.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps models and timings")
    parser.add_argument(
        "--only",
        nargs="*",
        default=["*"],
        metavar="SET/WORK",
        help="time again only 'codiesp/*', '*/http' and the like",
    )
    arguments = parser.parse_args()
    rates, columns = isolated(matrix_rates), []
    for name in RECORDS:
        (folder := arguments.work / name).mkdir(parents=True, exist_ok=True)
        results: dict[str, Any] = {}
        for work in ("train", "predict", "http", "accuracy"):
            file = folder / f"speed-{work}.pickle"
            if any(fnmatch(f"{name}/{work}", pattern) for pattern in arguments.only):
                print(f"== {name}/{work}", file=sys.stderr, flush=True)
                file.write_bytes(pickle.dumps(measure(open_case(arguments.data, folder, name), work)))
            results |= pickle.loads(file.read_bytes()) if file.exists() else {}
        columns.append(cells(results, rates))
    keys = dict.fromkeys(key for column in columns for key in column)
    rows = [[work, system, *(column.get((work, system), "") for column in columns)] for work, system in keys]
    print(markdown([["Work", "System", *(SETS[name].title for name in RECORDS)], *rows]))
    print("\nMatrix rates, in G operations a second:", ", ".join(f"{k} {rate / 1e9:,.0f}" for k, rate in rates.items()))


if __name__ == "__main__":
    main()
