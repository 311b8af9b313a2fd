"""The model as `mlflow.pyfunc` loads it. MLflow stores and runs this file, so nothing is pickled."""

from functools import cached_property
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

import gatit


class GatitModel(PythonModel):
    _skip_type_hint_validation = True  # records take several forms, which the predictor checks

    def load_context(self, context: PythonModelContext) -> None:
        self.folder = context.artifacts["model"]

    @cached_property
    def predictor(self) -> Any:
        """Loaded on first use, because MLflow also calls `load_context` when it only saves the model."""
        return gatit.load(self.folder)

    def predict(self, context: PythonModelContext, model_input: Any, params: Any = None) -> Any:
        return self.predictor.predict(model_input)


set_model(GatitModel())
