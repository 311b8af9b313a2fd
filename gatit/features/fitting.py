"""Fitting the features to the training records. The result is a features folder."""

import hashlib
import json
import random
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from gatit.config import Settings
from gatit.errors import GatitError
from gatit.features import candidates
from gatit.features.counts import Counts
from gatit.features.encoder import embed_names, save_encoder
from gatit.features.featurizer import Featurizer, patient_hash, uses_match, uses_terms
from gatit.features.labels import collect_labels
from gatit.features.names import index_names
from gatit.features.terms import hash_terms, shared_terms
from gatit.knowledge.graph import Graph, fold
from gatit.knowledge.subgraphs import disease_subgraphs
from gatit.knowledge.transr import train_transr
from gatit.records.notes import prepare_note
from gatit.records.record import Record

MOST_LABELS = 10_000
_BINS = 16
_DISEASE_NEIGHBOURS = 16
# Bins and the vocabulary come from a sample of the records, which bounds memory.
_SAMPLE_RECORDS = 20_000
_SAMPLE_CHARACTERS = 20_000_000


def shard_settings(settings: Settings) -> dict[str, Any]:
    """Everything in the settings that changes the features."""
    model = {"kind", "encoder", "match", "words"}
    return settings.model_dump(mode="json", include={"notes": True, "features": True, "model": model})


def draft_featurizer(
    settings: Settings, records: Iterable[Record], graph: Graph, measurements: list[str], folder: Path, cache: Path
) -> None:
    """Write all of a features folder but the counts, which `Featurizer.count` can then take."""
    seen, single_label, sample = _survey(records)
    labels = collect_labels(graph, seen, single_label, uses_match(settings) and settings.features.unseen_labels)
    if not (2 if single_label else 1) <= labels.trained <= MOST_LABELS:
        raise GatitError(f"Training needs 2 to {MOST_LABELS:,} distinct labels; these records have {labels.trained:,}.")
    folder.mkdir(parents=True, exist_ok=True)
    labels.graph.save(folder)
    save_encoder(str(settings.model.encoder), folder)
    stored = {
        "settings": shard_settings(settings),
        "measurements": measurements,
        "bin_edges": _bin_edges(settings, sample, measurements),
        "labels": labels.spellings,
        "nodes": labels.nodes.tolist(),
        "counts": labels.counts.tolist(),
        "single_label": single_label,
    }
    (folder / "features.json").write_text(json.dumps(stored, ensure_ascii=False), encoding="utf-8")
    featurizer = Featurizer(folder)

    def embed(names: list[str]) -> np.ndarray:
        encoder = str(settings.model.encoder)
        weights = [(file.name, file.stat().st_mtime) for file in sorted(Path(encoder).glob("*"))]
        return _cached(cache, [encoder, weights, names], lambda: embed_names(encoder, names))

    vocabulary = _vocabulary(featurizer, sample) if uses_terms(settings) else np.zeros(0, np.int64)
    save_file({"hashes": vocabulary}, folder / "terms.safetensors")
    if uses_match(settings):
        arrays = dict(vars(index_names(labels, featurizer.tokenizer.words(), embed)))
        (folder / "names.json").write_text(json.dumps(arrays.pop("vocabulary")), encoding="utf-8")
        save_file(arrays, folder / "names.safetensors")
    knowledge = _sizes(featurizer, len(vocabulary))
    if settings.model.kind != "text":
        knowledge |= _graph_vectors(featurizer, graph, embed, cache)
    save_file(
        {name: np.ascontiguousarray(array) for name, array in knowledge.items()}, folder / "knowledge.safetensors"
    )


def finish_featurizer(folder: Path, counts: Counts) -> None:
    counts.save(folder / "counts.safetensors")
    knowledge = load_file(folder / "knowledge.safetensors") | {"records": counts.records}
    save_file(knowledge, folder / "knowledge.safetensors")


def _survey(records: Iterable[Record]) -> tuple[Counter[str], bool, list[Record]]:
    seen: Counter[str] = Counter()
    single_label, rng, characters = True, random.Random(0), 0
    sample: list[Record] = []
    for position, record in enumerate(records):
        seen.update(set(record.labels))
        single_label &= len({fold(label) for label in record.labels}) == 1
        if len(sample) < _SAMPLE_RECORDS and characters < _SAMPLE_CHARACTERS:
            sample.append(record)
            characters += len(record.text)
        elif (slot := rng.randrange(position + 1)) < len(sample):
            sample[slot] = record
    return seen, single_label, sample


def _bin_edges(settings: Settings, sample: list[Record], measurements: list[str]) -> list[list[float]]:
    """Quantiles, short of the extremes, which would be one patient's values."""
    given = [prepare_note(record, settings.notes, measurements).numbers for record in sample] if measurements else []
    levels = np.linspace(0.005, 0.995, _BINS + 1)
    return [np.quantile([row[name] for row in given if name in row] or [0.0], levels).tolist() for name in measurements]


def _vocabulary(featurizer: Featurizer, sample: list[Record]) -> np.ndarray:
    patients, hashes = [], []
    for start in range(0, len(sample), 256):
        chunk = sample[start : start + 256]
        record, terms = hash_terms(*featurizer.words_and_ranges([featurizer.read_record(record) for record in chunk]))
        patients.append(np.array([patient_hash(record) >> 1 for record in chunk])[record])
        hashes.append(terms)
    return shared_terms(np.concatenate(patients), np.concatenate(hashes))


def _sizes(featurizer: Featurizer, terms: int) -> dict[str, np.ndarray]:
    labels = featurizer.labels
    return {
        "label_counts": labels.counts,
        "single_label": np.array([labels.single_label]),
        "bin_edges": featurizer.bin_edges.reshape(len(featurizer.measurements), _BINS + 1),
        "opening": np.array(featurizer.tokenizer.opening, np.int64),
        "closing": np.array(featurizer.tokenizer.closing, np.int64),
        "terms": np.array([terms]),
        "match_features": np.array([candidates.FEATURES]),
        "relations": np.array([len(featurizer.graph.relations)]),
    }


def _graph_vectors(
    featurizer: Featurizer, given: Graph, embed: Callable[[list[str]], np.ndarray], cache: Path
) -> dict[str, np.ndarray]:
    """The given graph's vectors are cached apart from those of the nodes that were added for labels."""
    graph, labels, settings = featurizer.graph, featurizer.labels, featurizer.settings
    names = np.concatenate([embed(part) for part in (given.names, graph.names[len(given) :]) if part], dtype=np.float32)
    names -= names.mean(0)  # an encoder's vectors share one large direction, which says nothing
    names /= np.linalg.norm(names, axis=1, keepdims=True) + 1e-6
    nodes = labels.nodes[: labels.trained]
    neighbours, relations = disease_subgraphs(graph, nodes, _DISEASE_NEIGHBOURS)
    vectors: dict[str, np.ndarray] = {
        "names": names.astype(np.float16),
        "node_types": np.unique(graph.types, return_inverse=True)[1].astype(np.int32),
        "label_nodes": labels.nodes,
        "parents": graph.parents,
        "neighbours": neighbours,
        "neighbour_relations": relations,
    }
    if settings.model.kind == "gatit":
        width, epochs = settings.features.transr_width, settings.features.transr_epochs
        transr = _cached(cache, [given.fingerprint, width, epochs], lambda: train_transr(given, width, epochs))
        added = np.random.default_rng(0).normal(0, width**-0.5, (len(graph) - len(given), width))
        vectors["transr"] = np.concatenate([transr, added], dtype=np.float16)
    return vectors


def _cached(cache: Path, key: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
    file = cache / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.safetensors"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = cache / uuid.uuid4().hex
        save_file({"vectors": compute()}, partial)
        shutil.move(partial, file)
    return load_file(file)["vectors"]
