"""A training run or sweep from end to end: its folder, its record in MLflow, and the model that it leaves."""

import json
import secrets
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gatit.cluster.checkpoints import fetch_checkpoint, read_progress
from gatit.cluster.inputs import Inputs
from gatit.cluster.preprocessing import shards_key
from gatit.cluster.worker import Job
from gatit.config import Settings
from gatit.errors import GatitError
from gatit.storage import paths, registry
from gatit.storage.models import save_model
from gatit.storage.run_folders import RUN_FILE, SETTINGS_FILE, find_run, read_run
from gatit.storage.tracking import TrackedRun
from gatit.storage.work import claim, scratch_folder, work_folder

# These may change on resuming: they do not alter the model, or are compared by content.
_FREE_SETTINGS = {"records", "graph", "out", "cluster", "serve"}
_UNREGISTERED = "gatit-unregistered"


@dataclass(frozen=True)
class Run:
    name: str
    folder: str
    inputs: Inputs
    tracked: TrackedRun
    resume_command: str

    @property
    def models(self) -> str:
        """The folder for the checkpoints of its one model, or of its trials."""
        return paths.join(self.folder, "models")


@contextmanager
def open_run(
    command: str, inputs: Inputs, resume: str | None, search: Mapping[str, Any] | None = None
) -> Iterator[Run]:
    settings = inputs.settings
    fixed = {
        "command": command,
        **{name: value for name, value in inputs.fingerprints.items() if name != "code"},
        **flattened(settings.model_dump(mode="json", exclude=_FREE_SETTINGS)),
        **(search or {}),
        "encoder_files_or_feature_code": shards_key(inputs, settings),
    }
    if resume:
        folder = find_run(resume, settings.cluster.storage)
        stored = read_run(folder)
        if changed := next((key for key in fixed if stored.get(key) != fixed[key]), None):
            raise GatitError(f"{resume} cannot be resumed, since its {changed.replace('_', ' ')} changed.")
    else:
        name = f"{settings.name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        folder = paths.join(work_folder(settings.cluster.storage), "runs", name)
    name = folder.rpartition("/")[2]
    with claim(name):
        paths.write_bytes(paths.join(folder, SETTINGS_FILE), yaml.safe_dump(settings.model_dump(mode="json")).encode())
        paths.write_bytes(paths.join(folder, RUN_FILE), json.dumps(fixed).encode())
        again = f"gatit {command} --resume {shlex.quote(folder if settings.cluster.storage else name)}"
        print(f"Run {name}. If it is interrupted: {again}", flush=True)
        tracked = TrackedRun(settings.name, name, parameters_of(settings) | dict(search or {}), inputs.fingerprints)
        tracked.log({})
        try:
            yield Run(name, folder, inputs, tracked, again)
        except BaseException as error:
            tracked.log({}, status="KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise


def publish(run: Run, job: Job) -> str:
    """Make a model of the job's best epoch, register it, and write it to `out`. Returns its URI."""
    from gatit.inference.folder import write_model_folder

    settings, best, problems = run.inputs.settings, read_progress(job.folder).best, []
    run.tracked.log({f"best/{name}": value for name, value in best.metrics.items()}, best.number, best.time)
    with scratch_folder() as scratch:
        model, checkpoint = scratch / "model", fetch_checkpoint(job.folder, scratch)
        assert checkpoint is not None
        write_model_folder(paths.local_folder(job.shards.features), checkpoint, model)
        score = json.loads((model / "model.json").read_bytes())["validation"]["score"]
        print(f"Epoch {best.number} was best, with a validation score of {score:.4f}.")
        if settings.out:
            try:
                save_model(model, settings.out)
                print(f"Wrote {settings.out}.")
            except GatitError as error:  # it is still worth registering
                problems.append(str(error))
        kept = paths.join(work_folder(settings.cluster.storage, _UNREGISTERED), run.name)
        try:
            validation_data = run.inputs.fingerprints["validation_data"]
            uri, news = registry.register(model, settings.name, run.tracked.send(), score, validation_data)
        except GatitError as error:
            save_model(model, kept)
            raise GatitError(f"{error} The model is safe in {kept}, and `{run.resume_command}` registers it.") from None
        print(news, flush=True)
        _score_own_test_part(run, model)
    if problems:
        raise GatitError(problems[0])
    run.tracked.log({}, status="FINISHED")
    paths.write_bytes(paths.join(run.folder, RUN_FILE), json.dumps({"registered": uri}).encode())
    paths.remove(run.models)
    paths.remove(kept)
    return uri


def _score_own_test_part(run: Run, model: Path) -> None:
    """Test records that we split off are in no file that `gatit evaluate` could be given."""
    from gatit.inference.evaluation import evaluate
    from gatit.inference.predictor import Predictor
    from gatit.inference.report import metric_lines

    dataset = run.inputs.dataset
    is_one_file = len(set(dataset.files) - {run.inputs.settings.data.labels_table}) == 1
    if is_one_file and "test" in dataset.parts:
        evaluation = evaluate(Predictor(model), dataset.records("test"))
        heading = f"On the {evaluation.outcomes.records:,} test records; in percent, with 95% intervals:"
        print(heading, *metric_lines(evaluation), sep="\n  ", flush=True)
        run.tracked.log({f"test/{name}": value for name, value in evaluation.metrics.items()})


def parameters_of(settings: Settings) -> dict[str, Any]:
    return flattened(settings.model_dump(mode="json", exclude={"serve"}))


def flattened(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by dotted key. A section's own mappings stay whole: their keys are the user's."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= {f"{key}.{name}": leaf for name, leaf in value.items()} if isinstance(value, dict) else {key: value}
    return flat
