"""The model as `mlflow.pyfunc` loads it. MLflow stores and runs this file, so nothing is pickled."""

from functools import cached_property
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

import gatit


class GatitModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.folder = context.artifacts["model"]

    @cached_property
    def predictor(self) -> Any:
        """Loaded on first use, because MLflow also calls `load_context` when it only saves the model."""
        return gatit.load(self.folder)

    # MLflow would check and convert the records against any type hints here.
    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        return self.predictor.predict(model_input)


set_model(GatitModel())
