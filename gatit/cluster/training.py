"""`gatit train`: records in, a registered model out."""

from contextlib import closing

from tqdm import tqdm

from gatit.cluster.checkpoints import EpochReport
from gatit.cluster.embedded import ray_session
from gatit.cluster.inputs import Inputs
from gatit.cluster.preprocessing import preprocess
from gatit.cluster.resources import usable_workers
from gatit.cluster.runs import open_run, publish
from gatit.cluster.trainer import train_epochs
from gatit.cluster.worker import Job

_SHOWN = ("loss", "score", "micro_f1", "macro_f1")


def train(inputs: Inputs, resume: str | None = None) -> str:
    """Returns the URI of the new model version."""
    settings = inputs.settings
    with ray_session():
        workers = usable_workers(settings.cluster)
        with open_run("train", inputs, resume) as run:
            job = Job(settings, preprocess(inputs, settings), workers, run.models)
            print(f"Training on {workers}.", flush=True)
            with tqdm(desc="Training", unit="step", leave=False, disable=None) as bar:

                def on_step(done: int, total: int) -> None:
                    if done < bar.n or total != bar.total:
                        bar.reset(total)
                    bar.update(done - bar.n)

                with closing(train_epochs(job, on_step)) as epochs:
                    for epoch in epochs:
                        with bar.external_write_mode():
                            print(describe(epoch), flush=True)
                        run.tracked.log(epoch.metrics, epoch.number, epoch.time)
            return publish(run, job)


def describe(epoch: EpochReport) -> str:
    figures = ", ".join(f"{name} {epoch.metrics[name]:.4f}" for name in _SHOWN if name in epoch.metrics)
    return f"Epoch {epoch.number}: {figures}"
