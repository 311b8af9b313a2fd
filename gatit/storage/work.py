"""The working files of runs: where they go, who is using them, and deleting them."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gatit.errors import GatitError
from gatit.storage import paths
from gatit.storage.home import WORK, gatit_home, private_folder


def storage_root(configured: str | None = None) -> str:
    return paths.absolute(configured or os.environ.get("GATIT_STORAGE") or gatit_home())


def work_folder(configured: str | None = None, name: str = WORK) -> str:
    """Our own folder in the shared storage, which may hold anything else besides."""
    folder = paths.join(storage_root(configured), name)
    if not paths.is_s3(folder):
        try:
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise GatitError(f"Cannot create {folder}: {error.strerror}.") from None
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder on this machine, which `clean` finds should the process be killed."""
    with tempfile.TemporaryDirectory(dir=private_folder(WORK, "scratch"), ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def claim(name: str) -> Iterator[None]:
    """Keep other processes of this machine from resuming or cleaning away the work of that name."""
    with open(private_folder(WORK, "locks") / name, "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GatitError(f"{name} is still running; wait for it, or stop it first.") from None
        yield


def clean(configured: str | None = None) -> dict[str, int]:
    """Delete shards, checkpoints, caches and staged records. Returns the bytes freed in each place."""
    freed = {}
    with ExitStack() as claims:
        for lock in private_folder(WORK, "locks").iterdir():
            claims.enter_context(claim(lock.name))
        for folder in {paths.join(root, WORK) for root in (storage_root(configured), gatit_home())}:
            freed[folder] = sum(size for _, size, _ in paths.stamps(folder)) if paths.exists(folder) else 0
            paths.remove(folder)
    return freed
