"""MLflow runs. An outage delays a run's record and never stops the work."""

import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from gatit.errors import GatitError
from gatit.storage import paths, registry
from gatit.storage.models import is_mlflow_uri
from gatit.storage.store import artifact_root, mlflow_client

_LONGEST_PARAMETER = 6000
_SECONDS_BETWEEN_ATTEMPTS = 120


class TrackedRun:
    """A run that is found again by its name, and remembers what it could not send."""

    def __init__(self, experiment: str, name: str, parameters: Mapping[str, Any], tags: Mapping[str, str]) -> None:
        self._experiment, self._name, self._parameters, self._tags = experiment, name, parameters, dict(tags)
        self._id: str | None = None
        self._metrics: list[Metric] = []
        self._status: str | None = "RUNNING"
        self._root = self
        self._children: list[TrackedRun] = []
        self._next_attempt = 0.0

    def child(self, name: str, parameters: Mapping[str, Any]) -> "TrackedRun":
        run = TrackedRun(self._experiment, name, parameters, {})
        run._root = self
        self._children.append(run)
        return run

    def note(self, tags: Mapping[str, str]) -> None:
        self._tags |= tags

    def log(self, metrics: Mapping[str, float], step: int = 0, at: float = 0, status: str | None = None) -> None:
        """MLflow drops a value that it already has for the same step and time `at`, so a history may be replayed."""
        moment = int((at or time.time()) * 1000)
        self._metrics += [Metric(key, float(value), moment, step) for key, value in metrics.items()]
        self._status = status or self._status
        if time.time() < self._root._next_attempt:
            return
        try:
            self._root.send()
        except GatitError as error:
            self._root._next_attempt = time.time() + _SECONDS_BETWEEN_ATTEMPTS
            print(f"{error} The work goes on, and will be recorded later.", file=sys.stderr)

    def send(self) -> str:
        """Bring MLflow up to date on this run and its children, or raise. Returns MLflow's id for the run."""
        with mlflow_client() as client:
            run_id = self._send(client)
            for child in self._children:
                if child._id is None:
                    child.note({"mlflow.parentRunId": run_id})
                child._send(client)
        self._next_attempt = 0.0
        return run_id

    def _send(self, client: MlflowClient) -> str:
        self._id = self._id or self._find_or_create(client)
        if self._metrics or self._tags:
            client.log_batch(self._id, self._metrics, tags=[RunTag(*tag) for tag in self._tags.items()])
        if self._status == "RUNNING":
            client.update_run(self._id, self._status)
        elif self._status:
            client.set_terminated(self._id, self._status)
        self._metrics, self._tags, self._status = [], {}, None
        return self._id

    def _find_or_create(self, client: MlflowClient) -> str:
        experiment = client.get_experiment_by_name(self._experiment)
        if experiment and experiment.lifecycle_stage != "active":
            raise GatitError(f"The MLflow experiment '{self._experiment}' is deleted; restore it there.")
        place = experiment.experiment_id if experiment else client.create_experiment(self._experiment, artifact_root())
        earlier = client.search_runs([place], f"attributes.run_name = '{self._name}'")
        run = earlier[0] if earlier else client.create_run(place, run_name=self._name)
        unsent = {key: value for key, value in self._parameters.items() if key not in run.data.params}
        client.log_batch(run.info.run_id, params=[Param(k, str(v)[:_LONGEST_PARAMETER]) for k, v in unsent.items()])
        return run.info.run_id


def log_evaluation(model: str, metrics: Mapping[str, float], files: Iterable[paths.AnyPath] = ()) -> None:
    """Record an evaluation under the run that made a registered model. A plain folder has no such run."""
    if not is_mlflow_uri(model):
        return
    try:
        version = registry.find_version(model)
        tags = {"mlflow.parentRunId": str(version.run_id), "model": registry.uri_of(version)}
        run = TrackedRun(version.name, f"evaluation-{time.time_ns()}", {}, tags)
        run.log(metrics, status="FINISHED")
        run_id = run.send()
        with mlflow_client() as client:
            for file in files:
                client.log_text(run_id, paths.read_text(file), Path(file).name)
    except GatitError as error:
        print(f"{error} The evaluation is not recorded there.", file=sys.stderr)
