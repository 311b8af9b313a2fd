"""The MLflow model registry, and the rule that moves `@champion`."""

import re
import shutil
import warnings
from importlib import metadata, resources
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from gatit.errors import GatitError
from gatit.storage import paths
from gatit.storage.store import is_missing, mlflow_client, tracking_uri
from gatit.storage.work import scratch_folder

CHAMPION = "champion"
_FOLDER_IN_PACKAGE = "artifacts/model"
_MODEL_URI = re.compile(r"models:/(?P<name>[^/@']+)(@(?P<alias>[\w-]+)|/(?P<version>\d{1,9}|latest))/?")
_RUN_URI = re.compile(r"runs:/(?P<run>\w+)(/model)?/?")


def uri_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def find_version(uri: str) -> ModelVersion:
    with mlflow_client() as client:
        version = _find(client, uri)
    if version is None:
        raise GatitError(f"The registry has no {uri}.")
    return version


def download(version: ModelVersion) -> Path:
    """The version's model folder: in place if the store is on this disk, or else a copy that is fetched once."""
    source = f"{version.source}/{_FOLDER_IN_PACKAGE}"
    if source.startswith(("/", "file://", "s3://")):
        return paths.local_folder(source)
    local = paths.download_place(source)
    if not local.exists():
        with mlflow_client(), paths.filling(local) as draft:
            get_artifact_repository(source, tracking_uri=tracking_uri()).download_artifacts("", str(draft))
    return local


def register(folder: Path, name: str, run_id: str, score: float, validation_data: str) -> tuple[str, str]:
    """Add a version, which becomes champion if it has earned that. Returns its URI, and what happened in words."""
    with scratch_folder() as scratch:
        package = _package(folder, scratch)
        with mlflow_client() as client:
            version = _find(client, f"runs:/{run_id}")  # an earlier attempt may have got this far
            if version is None:
                client.log_artifacts(run_id, str(package), "model")
                if not client.search_registered_models(f"name = '{name}'"):
                    client.create_registered_model(name)
                source = f"{client.get_run(run_id).info.artifact_uri}/model"
                tags = {"score": repr(score), "validation_data": validation_data}
                version = client.create_model_version(name, source, run_id, tags)
            obstacle = _obstacle(_find(client, f"models:/{name}@{CHAMPION}"), version)
            if obstacle is None:
                client.set_registered_model_alias(name, CHAMPION, version.version)
                return uri_of(version), f"Registered {uri_of(version)}, now models:/{name}@{CHAMPION}."
    return uri_of(version), f"Registered {uri_of(version)}. {obstacle}; `gatit promote {uri_of(version)}` moves it."


def promote(uri: str) -> str:
    """Make a version champion, whatever its score. Returns a sentence that says how to undo that."""
    version = find_version(uri)
    champion = f"models:/{version.name}@{CHAMPION}"
    with mlflow_client() as client:
        former = _find(client, champion)
        client.set_registered_model_alias(version.name, CHAMPION, version.version)
    undo = f" `gatit promote {uri_of(former)}` rolls back." if former and uri_of(former) != uri_of(version) else ""
    return f"{champion} is version {version.version}.{undo}"


def _obstacle(champion: ModelVersion | None, challenger: ModelVersion) -> str | None:
    if champion is None or uri_of(champion) == uri_of(challenger):
        return None
    stays = f"@{CHAMPION} stays at version {champion.version}"
    if champion.tags.get("validation_data") != challenger.tags["validation_data"]:
        return f"{stays}, which was validated on other data"
    held, offered = float(champion.tags["score"]), float(challenger.tags["score"])
    return None if offered > held else f"{stays}, which scores {held:.4f} against {offered:.4f}"


def _find(client: MlflowClient, uri: str) -> ModelVersion | None:
    try:
        if run := _RUN_URI.fullmatch(uri):
            return next(iter(client.search_model_versions(f"run_id = '{run['run']}'")), None)
        model = _MODEL_URI.fullmatch(uri)
        if model is None:
            raise GatitError(f"Name a model as models:/NAME@{CHAMPION} or models:/NAME/VERSION, not '{uri}'.")
        if model["alias"]:
            return client.get_model_version_by_alias(model["name"], model["alias"])
        if model["version"] == "latest":
            newest = client.search_model_versions(f"name = '{model['name']}'", 1, ["version_number DESC"])
            return next(iter(newest), None)
        return client.get_model_version(model["name"], model["version"])
    except MlflowException as error:
        if is_missing(error):
            return None
        raise


def _package(folder: Path, scratch: Path) -> Path:
    """The model in MLflow's own format, so that `mlflow.pyfunc.load_model` reads it too."""
    import mlflow.pyfunc

    # gatit is not on PyPI, where its name could fetch a stranger's package: list only what it needs.
    needed = [requirement for requirement in metadata.requires("gatit") or [] if "extra ==" not in requirement]
    with warnings.catch_warnings(record=True):  # its advice is for the author of the model's class
        mlflow.pyfunc.save_model(
            str(scratch / "package"),
            python_model=str(resources.files("gatit") / "inference" / "pyfunc.py"),
            artifacts={"model": str(shutil.copytree(folder, scratch / "model"))},  # MLflow keeps the folder's name
            pip_requirements=needed,
        )
    return scratch / "package"
