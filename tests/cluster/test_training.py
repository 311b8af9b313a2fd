"""Three runs under one name on one Ray, and what they leave behind."""

import json
import re
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import ray

from gatit import GatitError, load
from gatit.cluster.embedded import ray_session
from gatit.cluster.resources import Node, check_shared_storage
from gatit.settings.cluster import ClusterSettings
from gatit.storage.models import pin
from gatit.storage.store import mlflow_client
from tests.cluster.support import ENCODER, SURNAME, gatit, wait_for, write_data

# Weights that stay as they began, so that runs can differ only in how they validate.
FROZEN = ["--epochs", 1, "--set", "training.rate=1.0e-30", "--set", "training.encoder_rate=0"]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    data = write_data(folder / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATIT_HOME", str(folder / "home"))
        with ray_session(num_cpus=2):
            train = ["train", data, "--graph", data / "graph", "--encoder", ENCODER]
            yield SimpleNamespace(folder=folder, home=folder / "home", data=data, train=train)


@pytest.fixture(scope="module")
def first(place):
    return gatit(*place.train, *FROZEN, "--workers", 1, "--out", place.folder / "first")


@pytest.fixture(scope="module")
def second(place, first):
    return gatit(*place.train, *FROZEN, "--workers", 2, "--out", place.folder / "second")


@pytest.fixture(scope="module")
def third(place, second):
    """Two workers, one of which is killed in the second epoch."""
    seen = SimpleNamespace()

    def kill_a_worker():
        wait_for(lambda: list(place.home.glob("gatit-work/runs/*/models/progress.json")))
        time.sleep(0.4)
        family = psutil.Process().children(recursive=True)
        seen.listening = {link.laddr.ip for one in family for link in one.net_connections() if link.status == "LISTEN"}
        workers = [process for process in family if "RayTrainWorker" in "".join(process.cmdline()[:1])]
        workers[-1].kill()
        seen.workers, seen.killed_at = len(workers), time.time()

    killer = threading.Thread(target=kill_a_worker)
    killer.start()
    seen.output = gatit(*place.train, "--workers", 2, "--epochs", 2, "--set", "training.batch_size=2")
    killer.join()
    return seen


def validation(folder):
    return json.loads((folder / "model.json").read_text())["validation"]


def tracked(uri):
    with mlflow_client() as client:
        run = client.get_run(client.get_model_version("gatit", uri.rpartition("/")[2]).run_id)
        return run, client.get_metric_history(run.info.run_id, "score")


def test_the_first_model_is_champion_and_equals_its_folder(place, first):
    assert "models:/gatit/1, now models:/gatit@champion" in first
    notes = ["Wheezing and cough.", "Flank pain."]
    assert load("models:/gatit/1").predict(notes) == load(place.folder / "first").predict(notes)


def test_mlflow_has_settings_metrics_and_fingerprints(place, first):
    run, _ = tracked("models:/gatit/1")
    assert run.info.status == "FINISHED"
    assert run.data.params["training.epochs"] == "1"
    assert run.data.metrics["best/score"] == validation(place.folder / "first")["score"]
    assert {"training_data", "validation_data", "graph", "code"} <= run.data.tags.keys()


def test_101_validation_rows_score_the_same_on_one_worker_and_on_two(place, second):
    one, two = validation(place.folder / "first"), validation(place.folder / "second")
    assert "Training on 2 workers" in second
    assert one["records"] == two["records"] == 101
    assert two == pytest.approx(one, abs=1e-6)


def test_shards_are_reused(first, second):
    assert "Making shards" in first
    assert "Reusing the shards" in second


def test_a_killed_worker_resumes_from_the_last_checkpoint(third):
    _, history = tracked("models:/gatit/3")
    assert third.workers == 2
    assert [point.step for point in history] == [1, 2]
    assert history[0].timestamp / 1000 < third.killed_at < history[1].timestamp / 1000


def test_the_same_name_again_gives_a_new_model_and_the_better_one_is_champion(third):
    assert pin("models:/gatit@champion") == "models:/gatit/3"
    assert load("models:/gatit@champion").settings.training.batch_size == 2


def test_nothing_listens_beyond_loopback(third):
    assert third.listening
    assert third.listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_same_folder_again_is_refused_and_left_alone(place, first):
    for folder in (place.folder / "first", place.data):
        before = {file: file.stat().st_mtime_ns for file in folder.rglob("*")}
        with pytest.raises(SystemExit, match="not an empty folder"):
            gatit(*place.train, "--seed", 1, "--out", folder)
        assert {file: file.stat().st_mtime_ns for file in folder.rglob("*")} == before


def test_a_finished_run_cannot_be_resumed(first):
    with pytest.raises(SystemExit, match="is finished; its model is models:/gatit/1"):
        gatit("train", "--resume", re.search(r"--resume (\S+)", first)[1])


def test_a_surname_is_in_no_log_model_or_mlflow_record(place, first, second, third):
    assert SURNAME in (place.data / "train.csv").read_text()
    logs = Path(ray._private.worker._global_node.get_logs_dir_path())
    folders = (logs, place.home, place.folder / "first")
    contents = {file: file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file()}
    contents["output"] = (first + second + third.output).encode()
    assert place.home / "mlflow" / "mlflow.db" in contents
    assert [name for name, content in contents.items() if SURNAME.lower().encode() in content.lower()] == []


def test_only_the_owner_can_read_the_home(place, first):
    assert {folder.stat().st_mode & 0o777 for folder in (place.home, *place.home.iterdir())} == {0o700}
    assert Path(ray._private.worker._global_node.get_temp_dir_path()).parent.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("options", "named"), [(["--workers", 3], "room for 2"), (["--set", "cluster.gpu=true"], "GPU")]
)
def test_resources_that_cannot_be_had_are_refused(place, options, named):
    if ray.cluster_resources().get("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(SystemExit, match=named):
        gatit(*place.train, *options)


def test_nodes_that_are_yet_to_start_need_shared_storage(place):
    with pytest.raises(GatitError, match="several nodes needs shared storage"):
        check_shared_storage(ClusterSettings(), [Node(2), Node(8, 1)])


def test_prediction_on_ray_gives_the_same_results_in_the_same_order(place, first, monkeypatch):
    monkeypatch.setattr("gatit.cluster.chunks._MOST_RECORDS", 20)
    files = place.folder / "here.jsonl", place.folder / "there.jsonl"
    gatit("predict", "models:/gatit/1", place.data / "valid.csv", "--out", files[0])
    gatit("predict", "models:/gatit/1", place.data / "valid.csv", "--out", files[1], "--distributed")
    here, there = ([json.loads(line) for line in file.read_text().splitlines()] for file in files)
    assert len(here) == 101
    assert [(one["id"], one["findings"]) for one in there] == [(one["id"], one["findings"]) for one in here]
    best = [[one["diagnoses"][0]["probability"] for one in results] for results in (here, there)]
    assert best[1] == pytest.approx(best[0], abs=1e-3)
    assert not list(place.home.glob("gatit-work/staging/*"))
