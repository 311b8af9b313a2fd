"""Ranked, calibrated diagnoses from patient records and a medical knowledge graph."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gatit.errors import GatitError
from gatit.garbage import collector_paused

if TYPE_CHECKING:
    from gatit.inference.predictor import Predictor

__all__ = ["GatitError", "load"]

# These libraries read their telemetry switches when they are imported.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    HF_HUB_DISABLE_TELEMETRY="1",
)


def load(model: str | os.PathLike[str], device: str | None = None, precision: str | None = None) -> Predictor:
    """Open a model folder (local or `s3://`) or an MLflow URI such as `models:/gatit@champion`.

    `precision` is `auto`, `bf16` or `fp32`, in place of the model's `training.precision`.
    """
    with collector_paused():
        from gatit.inference.predictor import Predictor
        from gatit.storage.models import fetch_model

        fetched = fetch_model(os.fspath(model))
        return Predictor(fetched.folder, fetched.name, fetched.version, device, precision)
