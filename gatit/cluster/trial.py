"""One trial of a sweep, as Tune runs it."""

from typing import Any

from ray import tune

from gatit.cluster.trainer import train_epochs
from gatit.errors import GatitError


class Trial(tune.Trainable):
    """A step is an epoch. Those that are already stored come at once, which is how a sweep resumes."""

    def setup(self, config: dict[str, Any]) -> None:

        self._epochs = train_epochs(config["job"])
        self._result: dict[str, Any] = {"epoch": 0, "best_score": float("-inf")}

    def step(self) -> dict[str, Any]:
        try:
            epoch = next(self._epochs)
        except StopIteration:
            return {**self._result, "done": True}
        except GatitError as error:  # the other trials go on
            return {**self._result, "done": True, "problem": str(error)}
        self._result = {"epoch": epoch.number, "best_score": max(self._result["best_score"], epoch.metrics["score"])}
        return {**self._result, "report": epoch}

    def cleanup(self) -> None:
        self._epochs.close()
