import json

import pytest

from gatit import GatitError
from gatit.cli import main
from gatit.storage.models import fetch_model, pin
from gatit.storage.registry import register
from gatit.storage.store import mlflow_client
from gatit.storage.tracking import TrackedRun, log_evaluation


@pytest.fixture
def add(request, tmp_path):
    """Registers a stand-in folder under the test's name."""
    name = request.node.name

    def add(run, score, data="same"):
        (tmp_path / "model.json").write_text(json.dumps(run))
        return register(tmp_path, name, TrackedRun(name, run, {}, {}).send(), score, data)

    add.champion, add.name = f"models:/{name}@champion", name
    return add


def test_champion_moves_only_for_a_better_score_on_the_same_data(add):
    steps = [("first", 0.5, "same", 1), ("worse", 0.4, "same", 1), ("tie", 0.5, "same", 1)]
    for run, score, data, champion in [*steps, ("easier", 0.9, "other", 1), ("better", 0.6, "same", 5)]:
        add(run, score, data)
        assert pin(add.champion) == f"models:/{add.name}/{champion}"
    assert (fetch_model(add.champion).folder / "model.json").read_text() == '"better"'


def test_promote_rolls_back(add, capsys):
    first, second = add("first", 0.5)[0], add("second", 0.6)[0]
    main(["promote", first])
    assert pin(add.champion) == first
    assert f"`gatit promote {second}` rolls back" in capsys.readouterr().out
    assert pin(f"models:/{add.name}/latest") == second


def test_a_run_is_registered_once(add):
    assert add("run", 0.5)[0] == add("run", 0.5)[0]


def test_an_evaluation_is_a_child_of_the_models_run(add, tmp_path):
    uri = add("run", 0.5)[0]
    (tmp_path / "report.html").write_text("<p>")
    log_evaluation(uri, {"micro_f1": 0.25}, [tmp_path / "report.html"])
    with mlflow_client() as client:
        evaluation, training = client.search_runs([client.get_experiment_by_name(add.name).experiment_id])
        assert [file.path for file in client.list_artifacts(evaluation.info.run_id)] == ["report.html"]
    assert evaluation.data.metrics == {"micro_f1": 0.25}
    assert evaluation.data.tags["mlflow.parentRunId"] == training.info.run_id


@pytest.mark.parametrize("uri", ["models:/absent@champion", "models:/absent/1", "models:/absent", "models:/a'b/latest"])
def test_an_unknown_model_is_named(uri):
    with pytest.raises(GatitError, match=uri):
        fetch_model(uri)
