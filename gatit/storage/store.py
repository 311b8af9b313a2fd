"""The MLflow store: the server that `MLFLOW_TRACKING_URI` names, or else SQLite under the home."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from gatit.errors import GatitError
from gatit.storage.home import private_folder

# MLflow's defaults wait for many minutes on a server that is down.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
logging.getLogger("mlflow").setLevel(logging.ERROR)


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{private_folder('mlflow') / 'mlflow.db'}"


def artifact_root() -> str | None:
    """Where a new experiment keeps its files. A server chooses for itself."""
    return None if tracking_uri().startswith("http") else str(private_folder("mlflow", "artifacts"))


@contextmanager
def mlflow_client() -> Iterator[MlflowClient]:
    """A client, for one process of this machine at a time: first use migrates, and promotion reads, then writes."""
    uri = tracking_uri()
    with open(private_folder("mlflow") / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield MlflowClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)
        except (MlflowException, SQLAlchemyError, Boto3Error, BotoCoreError, ClientError, OSError) as error:
            # The URI may hold a password, and MLflow's messages quote it.
            place = urlsplit(uri).netloc.rpartition("@")[2] or urlsplit(uri).path
            unanswered = "API request" in str(error)
            reason = "no usable answer" if unanswered else getattr(error, "error_code", type(error).__name__)
            raise GatitError(f"MLflow at {place} failed ({reason}).") from None


def is_missing(error: MlflowException) -> bool:
    """MLflow reports an unknown alias as an invalid parameter."""
    return error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
