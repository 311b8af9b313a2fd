"""From what a user calls a model to a local folder, and from a new model to the user's folder."""

import os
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
    return Fetched(paths.local_folder(model))


def pin(model: str) -> str:
    """A name that means this very model, in any process and whatever happens to an alias."""
    if not is_mlflow_uri(model):
        return paths.absolute(model)
    from gatit.storage import registry

    return registry.uri_of(registry.find_version(model))


def check_vacant(folder: str) -> None:
    """Refuse a place that `save_model` could not write to, or could only by replacing something."""
    if paths.exists(folder) and (not paths.is_folder(folder) or paths.list_files(folder, recursive=True)):
        raise GatitError(f"{folder} is not an empty folder, and nothing is ever overwritten; name another with --out.")
    if paths.is_s3(folder):
        paths.write_bytes(paths.join(folder, ".probe"), b"")
        paths.remove(paths.join(folder, ".probe"))
        return
    place = Path(paths.absolute(folder))
    nearest = next(ancestor for ancestor in (place, *place.parents) if ancestor.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise GatitError(f"Cannot write {folder}: {nearest} is not a folder that you may write to.")


def save_model(model: Path, folder: str) -> None:
    """Copy a model so that the folder is a model folder only once it is complete."""
    manifest = paths.join(folder, MANIFEST)
    if paths.exists(manifest) and paths.digest(manifest) == paths.digest(model / MANIFEST):
        return  # a resumed run had got this far
    check_vacant(folder)
    if paths.is_s3(folder) or paths.exists(folder):  # neither S3 nor a mount point can be renamed into
        for file in sorted(model.iterdir(), key=lambda file: file.name == MANIFEST):
            paths.copy(file, paths.join(folder, file.name))
    else:
        with paths.filling(Path(paths.absolute(folder))) as draft:
            paths.copy(model, draft)
    if paths.digest(manifest) != paths.digest(model / MANIFEST):
        raise GatitError(f"Another run wrote its model to {folder} first.")
