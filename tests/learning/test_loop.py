import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

from gatit.learning import loop, shards
from gatit.learning.batches import Collator
from gatit.learning.step import TrainingStep
from gatit.model.inputs import Knowledge
from gatit.model.kinds import build_network
from tests.training import fit_locally, prepare_locally, tiny_settings


@pytest.fixture(scope="module")
def prepared(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    return prepare_locally(tiny_settings(cohort, training__precision="fp32"), folder), folder


def gradients(settings, folder):
    """Of one global batch of 7 rows, and of one of a single row, which leaves a second worker idle."""
    torch.manual_seed(0)
    knowledge = Knowledge.load(folder / "features")
    network = build_network(settings, knowledge, folder / "features").eval()
    torch.nn.init.normal_(network.classifier.weight, std=0.05)
    step, table, found = TrainingStep(network, settings, False, 10), pq.read_table(folder / "train.parquet"), {}
    for size in (7, 1):
        network.zero_grad()
        loop.accumulate(step, Collator(settings, knowledge), table.slice(0, size), torch.device("cpu"))
        found |= {f"{size}.{name}": p.grad.clone() for name, p in network.named_parameters() if p.requires_grad}
    return found


def test_two_workers_give_the_gradients_of_one(prepared, tmp_path):
    settings, folder = prepared
    code = (
        "import sys, pathlib, torch; from tests.learning.test_loop import gradients;"
        "from safetensors.torch import save_file;"
        "from gatit.config import Settings; rank, store, folder, settings = sys.argv[1:];"
        "torch.distributed.init_process_group('gloo', f'file://{store}', rank=int(rank), world_size=2);"
        "save_file(gradients(Settings.model_validate_json(settings), pathlib.Path(folder)), store + rank)"
    )
    arguments, env = [tmp_path / "store", folder, settings.model_dump_json()], os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    root = Path(__file__).parents[2]
    workers = [subprocess.Popen([sys.executable, "-c", code, rank, *arguments], env=env, cwd=root) for rank in "01"]
    assert [worker.wait(120) for worker in workers] == [0, 0]
    for rank in "01":
        assert_close(load_file(tmp_path / f"store{rank}"), gradients(settings, folder), atol=2e-5, rtol=1e-3)


def test_a_batch_taken_in_parts_gives_the_same_gradients(prepared, monkeypatch):
    whole = gradients(*prepared)
    monkeypatch.setattr(loop, "_TOKENS_AT_ONCE", 60)
    assert_close(gradients(*prepared), whole, atol=2e-5, rtol=1e-3)


def test_a_resumed_run_ends_as_an_unbroken_one(prepared, tmp_path):
    settings, folder = prepared[0].updated({"training.epochs": 2, "training.batch_size": 32}), prepared[1]
    unbroken = fit_locally(
        settings, folder, lambda epoch: shutil.copytree(epoch.checkpoint, tmp_path / str(epoch.number))
    )
    resumed = fit_locally(settings, folder, workspace="again", resume=tmp_path / "1")
    assert [epoch.number for epoch in resumed] == [2]
    assert resumed[0].metrics["loss"] == pytest.approx(unbroken[1].metrics["loss"], rel=1e-5)


def test_training_stops_early_and_keeps_the_best_epoch(prepared, monkeypatch):
    scores = iter([0.5, 0.7, 0.6, 0.65, 0.9])
    monkeypatch.setattr(loop, "decide", lambda *_: {"validation": {"score": next(scores)}})
    settings, best = prepared[0].updated({"training.patience": 2, "training.batch_size": 128}), []
    epochs = fit_locally(settings, prepared[1], lambda e: best.append((e.checkpoint / "best.safetensors").read_bytes()))
    assert [epoch.metrics["best_score"] for epoch in epochs] == [0.5, 0.7, 0.7, 0.7]
    assert best[0] != best[1] == best[3]


def test_records_kept_for_a_target_recall_do_not_pick_the_model(prepared):
    settings = prepared[0].updated({"training.epochs": 1, "training.target_recall": 0.8, "training.batch_size": 32})
    halves = pq.read_table(prepared[1] / "valid.parquet")["half"].to_pylist()
    assert 0 < fit_locally(settings, prepared[1])[0].metrics["records"] == halves.count(0) < len(halves)


@pytest.mark.parametrize("pool_bytes", [1, 2**30])
def test_an_epoch_holds_every_row_once_in_full_batches(tmp_path, monkeypatch, pool_bytes):
    monkeypatch.setattr(shards, "_POOL_BYTES", pool_bytes)
    for number, rows in enumerate(np.split(np.arange(101), [3, 50, 51])):
        pq.write_table(pa.table({"row": rows, "tokens": [[0] * (row % 9) for row in rows]}), tmp_path / str(number))
    batches = list(shards.training_batches([str(file) for file in tmp_path.iterdir()], 8, np.random.default_rng(0)))
    assert sorted(pa.concat_tables(batches)["row"].to_pylist()) == list(range(101))
    assert sorted(map(len, batches)) == [5] + [8] * 12
