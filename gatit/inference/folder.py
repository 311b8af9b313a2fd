"""The model folder: safetensors and JSON, versioned, and complete in itself."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from gatit.config import validate_settings
from gatit.errors import GatitError
from gatit.learning.checkpoints import BEST_WEIGHTS, Progress
from gatit.model.inputs import PRETRAINED

FORMAT = 1
MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"


def write_model_folder(features: Path, checkpoint: Path, folder: Path) -> None:
    """Write the checkpoint's best epoch. The folder appears whole or not at all, and replaces only a model."""
    if folder.exists() and any(folder.iterdir()) and not (folder / MANIFEST).exists():
        raise GatitError(f"'{folder}' holds files that are not a gatit model; name another folder.")
    progress = Progress.load(checkpoint)
    data = validate_settings(progress.settings).data.for_new_files()
    settings = {key: value for key, value in progress.settings.items() if key not in ("cluster", "serve")}
    settings["data"] = data.model_dump(mode="json")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
        draft = Path(shutil.copytree(features, Path(scratch) / "new", ignore=shutil.ignore_patterns(PRETRAINED)))
        shutil.copyfile(checkpoint / BEST_WEIGHTS, draft / WEIGHTS)
        files = {file.name: file.stat().st_size for file in sorted(draft.iterdir())}
        manifest = {"format": FORMAT, "settings": settings, "epoch": progress.best_epoch, **progress.best}
        (draft / MANIFEST).write_text(json.dumps(manifest | {"files": files}, indent=2), encoding="utf-8")
        if folder.exists():
            folder.rename(Path(scratch) / "old")
        draft.rename(folder)


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = int(manifest["format"])
    except (OSError, ValueError, KeyError, TypeError):
        raise GatitError(f"'{folder}' is not a gatit model folder: it has no readable {MANIFEST}.") from None
    if version > FORMAT:
        raise GatitError(f"The model in '{folder}' has format {version}, which needs a newer gatit.")
    for name, size in manifest["files"].items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise GatitError(f"The model in '{folder}' is damaged: {name} is missing or has the wrong size.")
    return manifest
