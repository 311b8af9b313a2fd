"""What a run trains on: opened, checked and fingerprinted before any long work starts."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gatit
from gatit.checking import check_data
from gatit.config import Settings
from gatit.knowledge.graph import Graph
from gatit.knowledge.loading import load_graph
from gatit.records.dataset import Dataset, open_dataset
from gatit.records.record import Record
from gatit.storage import paths


@dataclass(frozen=True, repr=False)
class Inputs:
    settings: Settings
    """With the encoder chosen, and with paths that hold in any working directory."""
    dataset: Dataset
    graph: Graph
    fingerprints: dict[str, str]


def open_inputs(settings: Settings) -> Inputs:
    dataset = open_dataset(settings)
    graph = load_graph(settings.graph, settings.data.graph_encoding)
    settings = with_encoder(settings, dataset)
    print(check_data(settings, dataset, graph), flush=True)
    named = {"records": settings.records, "graph": settings.graph, "out": settings.out}
    absolute = {
        key: paths.absolute(path) for key, path in named.items() if path and (key == "out" or paths.exists(path))
    }
    # The task decides which sections are read, and a recall target keeps half of the records from being scored.
    scored_on = [settings.notes.task, settings.training.target_recall is None]
    fingerprints = {
        "training_data": fingerprint([dataset.measurements, _in_order(dataset.records("train"))]),
        "validation_data": fingerprint([scored_on, _in_any_order(dataset.records("valid"))]),
        "graph": fingerprint(graph.fingerprint),
        "code": code_fingerprint("."),
    }
    return Inputs(settings.updated(absolute), dataset, graph, fingerprints)


def with_encoder(settings: Settings, dataset: Dataset) -> Settings:
    from gatit.features.encoder import choose_encoder  # a bad file is refused without waiting for torch

    given = settings.model.encoder
    if given and (paths.is_s3(given) or Path(given).expanduser().is_dir()):
        settings = settings.updated({"model.encoder": paths.absolute(given)})
    chosen = choose_encoder(with_local_encoder(settings), dataset.records("train"))
    return settings if given else chosen


def encoder_folder(settings: Settings) -> str | None:
    """The encoder, if it is a folder and not a name on the hub."""
    encoder = settings.model.encoder or ""
    return encoder if paths.is_s3(encoder) or os.path.isabs(encoder) else None


def with_local_encoder(settings: Settings) -> Settings:
    folder = encoder_folder(settings)
    return settings.updated({"model.encoder": str(paths.local_folder(folder))}) if folder else settings


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def code_fingerprint(*folders: str) -> str:
    files = [file for folder in folders for file in sorted(Path(gatit.__path__[0], folder).rglob("*.py"))]
    return fingerprint([file.read_text(encoding="utf-8") for file in files])


def _in_order(records: Iterable[Record]) -> str:
    digest = hashlib.sha256()
    for record in records:
        digest.update(_content(record) + ascii(record.patient_id or record.id).encode())
    return digest.hexdigest()


def _in_any_order(records: Iterable[Record]) -> int:
    """The same records, sorted or numbered otherwise, are the same validation data."""
    return sum(int.from_bytes(hashlib.sha256(_content(record)).digest()) for record in records)


def _content(record: Record) -> bytes:
    return ascii((record.chief_complaint, record.text, sorted(record.numbers.items()), sorted(record.labels))).encode()
