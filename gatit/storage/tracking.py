"""MLflow runs. An outage delays a run's record and never stops the work."""

import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from gatit.errors import GatitError
from gatit.storage import paths, registry
from gatit.storage.models import is_mlflow_uri
from gatit.storage.store import artifact_root, mlflow_client

_LONGEST_PARAMETER = 6000
_SECONDS_BETWEEN_ATTEMPTS = 120


class TrackedRun:
    """A run that is found again by its name, and remembers what it could not send."""

    def __init__(
        self,
        experiment: str,
        name: str,
        parameters: Mapping[str, Any],
        tags: Mapping[str, str],
        parent: "TrackedRun | None" = None,
    ) -> None:
        self.experiment, self.name, self.parameters, self.tags, self.parent = experiment, name, parameters, tags, parent
        self._id: str | None = None
        self._metrics: list[Metric] = []
        self._status: str | None = "RUNNING"
        self._next_attempt = 0.0

    def log(self, metrics: Mapping[str, float], step: int = 0, status: str | None = None) -> None:
        now = int(time.time() * 1000)
        self._metrics += [Metric(key, float(value), now, step) for key, value in metrics.items()]
        self._status = status or self._status
        root = self.parent or self
        if time.time() < root._next_attempt:
            return
        try:
            self.send()
        except GatitError as error:
            root._next_attempt = time.time() + _SECONDS_BETWEEN_ATTEMPTS
            print(f"{error} The work goes on, and will be recorded later.", file=sys.stderr)

    def send(self) -> str:
        """Bring MLflow up to date, or raise. Returns its id for the run."""
        parent = {"mlflow.parentRunId": self.parent.send()} if self.parent and self._id is None else {}
        with mlflow_client() as client:
            self._id = self._id or self._find_or_create(client, {**self.tags, **parent})
            if self._metrics:
                client.log_batch(self._id, metrics=self._metrics)
            if self._status == "RUNNING":
                client.update_run(self._id, self._status)
            elif self._status:
                client.set_terminated(self._id, self._status)
        self._metrics, self._status = [], None
        return self._id

    def _find_or_create(self, client: MlflowClient, tags: dict[str, str]) -> str:
        experiment = client.get_experiment_by_name(self.experiment)
        place = experiment.experiment_id if experiment else client.create_experiment(self.experiment, artifact_root())
        earlier = client.search_runs([place], f"attributes.run_name = '{self.name}'")
        run = earlier[0] if earlier else client.create_run(place, tags=tags, run_name=self.name)
        unsent = {key: value for key, value in self.parameters.items() if key not in run.data.params}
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
