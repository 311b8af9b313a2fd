"""A sweep whose driver is killed, and which is then resumed."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gatit import load
from gatit.cluster.embedded import ray_session
from gatit.storage.store import mlflow_client
from tests.cluster.support import ENCODER, gatit, wait_for, write_data

SCRIPT = Path(__file__).parents[2] / "tune" / "sweep.py"
# With seed 0, Optuna draws the working rate twice and then the one that learns nothing, which ASHA must stop.
SPACE = "training.rate: [1.0e-9, 0.01]\nmodel.dropout: {low: 0, high: 0.2}\nmodel.gat_layers: {low: 1, high: 2}\n"
WORKING = r"raylet|gcs_server|ray::(?!Dashboard|RuntimeEnv)"


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    data = write_data(folder / "data")
    (folder / "space.yaml").write_text(SPACE)
    settings = {"records": str(data), "model": {"encoder": ENCODER}, "training": {"epochs": 3, "encoder_rate": 0}}
    (folder / "train.yaml").write_text(json.dumps(settings))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATIT_HOME", str(folder / "home"))
        patch.setenv("GATIT_CONFIG", str(folder / "train.yaml"))
        patch.setenv("GATIT_SEARCH_SPACE", str(folder / "space.yaml"))
        output = ""
        with psutil.Popen([sys.executable, SCRIPT, "--trials", "3"], stdout=subprocess.PIPE, text=True) as driver:
            for line in driver.stdout:
                output += line
                if line.startswith("Trial 2. Epoch 1"):
                    break
            assert "Trial 2. Epoch 1" in output
            # Ray's agents and monitors do no work, and take a minute to exit.
            family = [one for one in driver.children(recursive=True) if re.match(WORKING, one.name())]
            driver.kill()
        run = re.search(r"--resume (\S+)", output)[1]
        stored = json.loads((folder / "home/gatit-work/runs" / run / "trials.json").read_text())
        yield SimpleNamespace(data=data, output=output, run=run, family=family, stored=stored)


@pytest.fixture(scope="module")
def cluster(killed):
    with ray_session(num_cpus=2):
        yield


@pytest.fixture(scope="module")
def resumed(killed, cluster):
    output = gatit("tune", "--resume", killed.run)
    with mlflow_client() as client:
        runs = client.search_runs([client.get_experiment_by_name("gatit").experiment_id])
        scores = {run.info.run_name: client.get_metric_history(run.info.run_id, "score") for run in runs}
    parent, *trials = sorted(runs, key=lambda run: run.info.run_name)
    scores = [[point.value for point in scores[trial.info.run_name]] for trial in trials]
    return SimpleNamespace(output=output, parent=parent, trials=trials, scores=scores)


def test_a_killed_driver_leaves_no_worker_or_daemon(killed):
    def is_gone(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    assert len(killed.family) > 2
    assert wait_for(lambda: all(map(is_gone, killed.family)), seconds=60)


def test_resuming_is_refused_when_settings_or_data_changed(killed, cluster, tmp_path):
    with pytest.raises(SystemExit, match=r"its training\.epochs changed"):
        gatit("tune", "--resume", killed.run, "--epochs", 4)
    (tmp_path / "train.csv").write_text((killed.data / "train.csv").read_text().replace("cough", "rash", 1))
    (tmp_path / "valid.csv").write_text((killed.data / "valid.csv").read_text())
    with pytest.raises(SystemExit, match="its training data changed"):
        gatit("tune", tmp_path, "--resume", killed.run)


def test_the_resumed_sweep_keeps_its_trials_and_finishes_them_as_child_runs(killed, resumed):
    assert "Reusing the shards" in resumed.output
    assert len(resumed.trials) == 3
    assert {trial.data.tags["mlflow.parentRunId"] for trial in resumed.trials} == {resumed.parent.info.run_id}
    assert {run.info.status for run in (resumed.parent, *resumed.trials)} == {"FINISHED"}
    dropouts = [float(trial.data.params["model.dropout"]) for trial in resumed.trials]
    assert dropouts[:2] == [changes["model.dropout"] for changes in killed.stored]
    assert len(set(dropouts)) == 3
    assert len(resumed.scores[0]) == 3  # not trained or logged a second time


def test_asha_stops_a_weak_trial(resumed):
    assert [trial.data.params["training.rate"] for trial in resumed.trials] == ["0.01", "0.01", "1e-09"]
    assert len(resumed.scores[2]) == 2


def test_the_best_epoch_of_the_best_trial_is_champion(resumed):
    best = max(range(3), key=lambda number: max(resumed.scores[number]))
    champion = load("models:/gatit@champion")
    assert champion.validation["score"] == max(resumed.scores[best])
    assert champion.settings.model.dropout == float(resumed.trials[best].data.params["model.dropout"])
