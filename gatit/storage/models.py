"""From what a user calls a model to a local folder."""

from dataclasses import dataclass
from pathlib import Path

from gatit.errors import GatitError
from gatit.storage import paths

MANIFEST = "model.json"


@dataclass(frozen=True)
class Fetched:
    folder: Path
    name: str | None = None
    version: str | None = None


def is_mlflow_uri(model: str) -> bool:
    return model.startswith(("models:/", "runs:/"))


def fetch_model(model: str) -> Fetched:
    if is_mlflow_uri(model):
        from gatit.storage import registry  # MLflow is slow to import

        version = registry.find_version(model)
        return Fetched(registry.download(version), version.name, str(version.version))
    manifest = paths.join(model, MANIFEST)
    if not (paths.is_folder(model) and paths.exists(manifest)):
        raise GatitError(f"'{model}' is neither a model folder nor a URI such as models:/gatit@champion.")
    return Fetched(paths.local_folder(model, _stamp(model) if paths.is_s3(model) else ""))


def pin(model: str) -> str:
    """A name that means this very model, in any process and whatever happens to an alias."""
    if not is_mlflow_uri(model):
        return paths.absolute(model)
    from gatit.storage import registry

    return registry.uri_of(registry.find_version(model))


def _stamp(folder: str) -> str:
    """Changes when another model is written to the same place."""
    filesystem, location = paths.resolve(paths.join(folder, MANIFEST))
    return f"{filesystem.get_file_info(location).mtime_ns}{paths.digest(paths.join(folder, MANIFEST))}"
