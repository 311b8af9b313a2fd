"""`gatit tune`: Optuna proposes settings, ASHA stops the weak trials, and the best epoch of all is registered."""

import json
import logging
import os
import warnings
from collections.abc import Callable
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from gatit.cluster.checkpoints import read_progress
from gatit.cluster.embedded import ray_session
from gatit.cluster.inputs import Inputs, with_encoder
from gatit.cluster.preprocessing import preprocess
from gatit.cluster.resources import Workers, usable_workers
from gatit.cluster.runs import Run, open_run, parameters_of, publish
from gatit.cluster.search_space import Range, Space, check_space, is_whole, shard_variants
from gatit.cluster.shards import Shards
from gatit.cluster.training import describe
from gatit.cluster.trial import Trial
from gatit.cluster.worker import Job
from gatit.config import Settings
from gatit.errors import GatitError
from gatit.storage import paths
from gatit.storage.tracking import TrackedRun
from gatit.storage.work import scratch_folder

_FIRST_RUNG = 2  # the first epoch is partly warm-up, and says little


def sweep(inputs: Inputs, space_tree: Any, trials: int, resume: str | None = None) -> str:
    """Returns the URI of the new model version."""
    settings = inputs.settings.updated({"cluster.workers": inputs.settings.cluster.workers or 1})
    space = check_space(space_tree, settings)
    variants = [
        (fixed, with_encoder(settings.updated(fixed), inputs.dataset)) for fixed in shard_variants(space, settings)
    ]
    with ray_session():
        workers = usable_workers(settings.cluster)
        with open_run("tune", inputs, resume, {"search_space": space_tree, "number_of_trials": trials}) as run:
            prepared = [(fixed, variant, preprocess(inputs, variant)) for fixed, variant in variants]
            book = _TrialBook(run, prepared, workers)
            print(f"Running {trials} trials, up to {workers.groups} at a time, on {workers}.", flush=True)
            _search(book, space, trials, settings, workers.groups)
            progress = {number: read_progress(job.folder) for number, job in book.jobs.items()}
            scores = {number: made.best.metrics["score"] for number, made in progress.items() if made.epochs}
            if not scores:
                raise GatitError("No trial finished an epoch.")
            best = max(scores, key=scores.__getitem__)
            print(f"Trial {best} was best: {book.describe(best)}")
            run.tracked.note({"best_trial": str(best), "best_settings": book.describe(best)})
            return publish(run, book.jobs[best])


class _TrialBook(tune.Callback):
    """The trials' settings, stored before each starts, and their results, as child runs."""

    def __init__(self, run: Run, prepared: list[tuple[dict, Settings, Shards]], workers: Workers) -> None:
        self._run, self._prepared, self._workers = run, prepared, workers
        self._file = paths.join(run.folder, "trials.json")
        self._tracked: dict[int, TrackedRun] = {}
        self.changes: list[dict[str, Any]] = json.loads(paths.read_text(self._file)) if paths.exists(self._file) else []
        self.jobs: dict[int, Job] = {}

    def add(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Tune's config for the next trial."""
        run, number = self._run, len(self.jobs) + 1
        if number > len(self.changes):
            self.changes.append(changes)
            paths.write_bytes(self._file, json.dumps(self.changes).encode())
        fixed, variant, shards = next(entry for entry in self._prepared if entry[0].items() <= changes.items())
        settings = variant.updated({key: value for key, value in self.changes[number - 1].items() if key not in fixed})
        self.jobs[number] = Job(settings, shards, self._workers, paths.join(run.models, str(number)))
        self._tracked[number] = run.tracked.child(f"{run.name}-trial-{number}", parameters_of(settings))
        return {"number": number, "job": self.jobs[number]}

    def describe(self, number: int) -> str:
        return " ".join(f"--set {key}={json.dumps(value)}" for key, value in self.changes[number - 1].items())

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        number = trial.config["number"]
        if epoch := result.get("report"):
            print(f"Trial {number}. {describe(epoch)}", flush=True)
            self._tracked[number].log(epoch.metrics, epoch.number, epoch.time)

    def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        self._end(trial.config["number"], trial.last_result.get("problem"))

    def on_trial_error(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        self._end(trial.config["number"], "Its process was lost.")

    def _end(self, number: int, problem: str | None) -> None:
        print(f"Trial {number} {'failed' if problem else 'ended'}: {problem or self.describe(number)}", flush=True)
        self._tracked[number].log({}, status="FAILED" if problem else "FINISHED")


class _Search(OptunaSearch):
    """Proposes the stored trials again, and then new ones."""

    def __init__(self, book: _TrialBook, propose: Callable[[optuna.Trial], None], seed: int) -> None:
        # The same seed would draw the stored trials a second time.
        sampler = optuna.samplers.TPESampler(seed=seed + len(book.changes), n_startup_trials=5)
        super().__init__(propose, "best_score", "max", points_to_evaluate=list(book.changes), sampler=sampler)
        self._book = book

    def suggest(self, trial_id: str) -> dict[str, Any]:
        super().suggest(trial_id)
        return self._book.add(self._ot_trials[trial_id].params)

    def save(self, checkpoint_path: str) -> None:
        """The book holds all that resuming needs."""
        raise NotImplementedError


def _search(book: _TrialBook, space: Space, trials: int, settings: Settings, at_once: int) -> None:
    def propose(trial: optuna.Trial) -> None:
        for key, values in space.items():
            if not isinstance(values, Range):
                trial.suggest_categorical(key, values)
            elif is_whole(key, values, settings):
                trial.suggest_int(key, int(values.low), int(values.high), log=values.log)
            else:
                trial.suggest_float(key, values.low, values.high, log=values.log)

    os.environ.update(TUNE_DISABLE_SIGINT_HANDLER="1", TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", RAY_AIR_NEW_OUTPUT="0")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logging.getLogger("ray.tune").setLevel(logging.ERROR)
    # A trial only directs its workers, so it takes no CPU, and stays on the driver's node, which is not scaled away.
    trainable = tune.with_resources(Trial, {f"node:{ray.util.get_node_ip_address()}": 0.001})
    with scratch_folder() as scratch, warnings.catch_warnings(action="ignore"):
        tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                metric="best_score",
                mode="max",
                search_alg=_Search(book, propose, settings.seed),
                scheduler=ASHAScheduler("epoch", max_t=10**6, grace_period=_FIRST_RUNG, reduction_factor=2),
                num_samples=trials,
                max_concurrent_trials=at_once,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=str(scratch),
                callbacks=[book],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                failure_config=tune.FailureConfig(max_failures=settings.cluster.max_failures),
                verbose=0,
            ),
        ).fit()
