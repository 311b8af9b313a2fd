"""The product's own steps from records to a model folder, in one process, for tests that are not about Ray."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from gatit.config import Settings
from gatit.features.encoder import choose_encoder
from gatit.features.featurizer import Featurizer
from gatit.features.fitting import draft_featurizer, finish_featurizer
from gatit.inference.folder import write_model_folder
from gatit.knowledge.loading import load_graph
from gatit.learning.loop import fit
from gatit.records.dataset import open_dataset
from gatit.storage.home import gatit_home

TINY_ENCODER = "google/bert_uncased_L-2_H-128_A-2"


def tiny_settings(cohort, **changes):
    base = {"records": str(cohort / "records.csv"), "graph": str(cohort / "graph"), "model.encoder": TINY_ENCODER}
    return Settings().updated(base | {key.replace("__", "."): value for key, value in changes.items()})


def prepare_locally(settings, folder):
    """Writes folder/features, folder/train.parquet and folder/valid.parquet."""
    dataset, features = open_dataset(settings), Path(folder) / "features"
    train, graph = list(dataset.records("train")), load_graph(settings.graph, settings.data.graph_encoding)
    settings = choose_encoder(settings, train)
    draft_featurizer(settings, train, graph, dataset.measurements, features, gatit_home() / "vectors")
    finish_featurizer(features, Featurizer(features).count(train))
    featurizer = Featurizer(features)
    pq.write_table(featurizer.featurize(train, training=True), folder / "train.parquet")
    pq.write_table(featurizer.featurize(list(dataset.records("valid"))), folder / "valid.parquet")
    return settings


def fit_locally(settings, folder, on_epoch=lambda epoch: None, workspace="work", **options):
    epochs = []
    shards = [str(folder / "train.parquet")], [str(folder / "valid.parquet")]

    def keep(epoch):
        epochs.append(epoch)
        on_epoch(epoch)

    cpu = torch.device("cpu")
    fit(settings, folder / "features", *shards, workspace=folder / workspace, device=cpu, on_epoch=keep, **options)
    return epochs


def train_locally(settings, folder):
    epochs = fit_locally(prepare_locally(settings, folder), folder)
    write_model_folder(folder / "features", epochs[-1].checkpoint, folder / "model")
    return folder / "model"


def probabilities(predictor, record):
    return {found["label"]: found["probability"] for found in predictor.predict([record], top_k=999)[0]["diagnoses"]}


def write_records(folder, train, valid=None):
    """A data folder from (text, labels) pairs. Returns settings that read it."""
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in {"train": train, "valid": valid or train}.items():
        records = [{"id": f"{part}{at}", "text": text, "labels": labels} for at, (text, labels) in enumerate(rows)]
        pq.write_table(pa.Table.from_pylist(records), folder / f"{part}.parquet")
    return Settings().updated({"records": str(folder), "model.encoder": TINY_ENCODER})
