"""Finding an interrupted run again."""

import json
from typing import Any

from gatit.errors import GatitError
from gatit.storage import paths
from gatit.storage.work import work_folder

RUN_FILE = "run.json"
SETTINGS_FILE = "settings.yaml"


def find_run(run: str, storage: str | None = None) -> str:
    """The folder of an unfinished run, given by name or as that folder."""
    folder = paths.absolute(run) if "/" in run else paths.join(work_folder(storage), "runs", run)
    if not paths.exists(paths.join(folder, RUN_FILE)):
        raise GatitError(f"There is no run to resume at {folder}; a run prints its name when it starts.")
    if uri := read_run(folder).get("registered"):
        raise GatitError(f"{run} is finished; its model is {uri}.")
    return folder


def read_run(folder: str) -> dict[str, Any]:
    """What must not change while the run is unfinished, or else where its model was registered."""
    return json.loads(paths.read_text(paths.join(folder, RUN_FILE)))
