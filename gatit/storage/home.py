"""Where gatit keeps its files on this machine."""

import os
from pathlib import Path

from gatit.errors import GatitError

WORK = "gatit-work"
"""The folder, in the home and in shared storage, that holds all that `gatit clean` deletes."""


def gatit_home() -> Path:
    """`GATIT_HOME`, or else `~/.gatit`."""
    home = Path(os.environ.get("GATIT_HOME") or "~/.gatit").expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder with other things in it keeps its permissions; what we put there is private by itself.
        if not any(home.iterdir()):
            home.chmod(0o700)
    except OSError as error:
        raise GatitError(f"Cannot use {home} as GATIT_HOME: {error.strerror}.") from None
    return home


def private_folder(*names: str) -> Path:
    """A folder under the home that only its owner can read."""
    folder = gatit_home()
    for name in names:
        folder /= name
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise GatitError(f"Cannot create {folder}: {error.strerror}.") from None
    return folder
