"""Local and `s3://` paths, alike."""

import hashlib
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyarrow.fs import FileSelector, FileSystem, FileType, LocalFileSystem, copy_files

from gatit.errors import GatitError
from gatit.storage.home import WORK, private_folder

AnyPath = str | os.PathLike[str]
_S3 = "s3://"


def is_s3(path: AnyPath) -> bool:
    return os.fspath(path).lower().startswith(_S3)


def absolute(path: AnyPath) -> str:
    """The path as another process, with another working directory, must name it."""
    path = os.fspath(path)
    if is_s3(path):
        return _S3 + path[len(_S3) :].rstrip("/")
    path = path.removeprefix("file://")
    if "://" in path:
        raise GatitError(f"Paths are local or begin with s3://, not {path.partition('://')[0]}://.")
    return os.path.abspath(os.path.expanduser(path))


def resolve(path: AnyPath) -> tuple[FileSystem, str]:
    path = absolute(path)
    if not is_s3(path):
        return LocalFileSystem(), path
    from gatit.storage.s3 import s3_filesystem  # boto3 is slow to import

    key = path.removeprefix(_S3)
    return s3_filesystem(key.partition("/")[0]), key


def join(path: AnyPath, *parts: str) -> str:
    return os.path.join(path, *parts)


def exists(path: AnyPath) -> bool:
    return _type_of(path) != FileType.NotFound


def is_folder(path: AnyPath) -> bool:
    return _type_of(path) == FileType.Directory


def list_files(folder: AnyPath, recursive: bool = False) -> list[str]:
    """The files in a folder, sorted, each as a path that begins with `folder`."""
    return [join(folder, name) for name, _, _ in stamps(folder, recursive)]


def stamps(folder: AnyPath, recursive: bool = True) -> list[tuple[str, int, int]]:
    """The name, size and modification time of each file in a folder."""
    with _explained("list", folder):
        filesystem, location = resolve(folder)
        entries = filesystem.get_file_info(FileSelector(location, recursive=recursive))
    files = [entry for entry in entries if entry.is_file]
    return sorted((file.path[len(location) :].lstrip("/"), file.size, file.mtime_ns) for file in files)


def read_bytes(path: AnyPath) -> bytes:
    with _explained("read", path):
        filesystem, location = resolve(path)
        with filesystem.open_input_stream(location, compression=None) as stream:
            return stream.read()


def read_text(path: AnyPath) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise GatitError(f"{path} is not UTF-8 text.") from None


def digest(path: AnyPath) -> str:
    """The SHA-256 of a file, read in pieces."""
    with _explained("read", path):
        filesystem, location = resolve(path)
        with filesystem.open_input_stream(location, compression=None) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


def write_bytes(path: AnyPath, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def replacing(path: AnyPath) -> Iterator[Path]:
    """A local file to write, which takes the place of `path` only when the block succeeds."""
    target = absolute(path)
    with _explained("write", path):
        if is_s3(target):
            with tempfile.TemporaryDirectory() as scratch:
                yield Path(scratch, "draft")
                copy(Path(scratch, "draft"), target)
            return
        file = Path(target).resolve()
        if file.exists() and not file.is_file():
            raise GatitError(f"Cannot write {path}: it is not an ordinary file.")
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = _draft_beside(file)
        try:
            draft.touch(stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o666)
            yield draft
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def copy(source: AnyPath, target: AnyPath) -> None:
    """Copy a file, or a folder with all that it holds."""
    with _explained(f"copy {source} to", target):
        (source_system, origin), (target_system, destination) = resolve(source), resolve(target)
        if is_folder(source) and not is_s3(target):  # S3 lists no folders, so pyarrow would make none
            for file in list_files(source, recursive=True):
                Path(destination, os.path.relpath(file, source)).parent.mkdir(parents=True, exist_ok=True)
        copy_files(origin, destination, source_filesystem=source_system, destination_filesystem=target_system)


def remove(path: AnyPath) -> None:
    """Delete a file, or a folder with all that it holds, if it is there."""
    with _explained("delete", path), suppress(FileNotFoundError):
        filesystem, location = resolve(path)
        (filesystem.delete_dir if is_folder(path) else filesystem.delete_file)(location)


def local_folder(folder: str) -> Path:
    """The folder itself, or this machine's copy of one on S3, fetched again only when it has changed."""
    if not is_s3(folder):
        return Path(absolute(folder))
    local = download_place(f"{folder}{stamps(folder)}")
    if not local.exists():
        with filling(local) as draft:
            copy(folder, draft)
    return local


def download_place(source: str) -> Path:
    return private_folder(WORK, "downloads") / hashlib.sha256(source.encode()).hexdigest()[:24]


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """An empty folder that becomes `folder` when the block succeeds, unless another process got there first."""
    draft = _draft_beside(folder)
    with _explained("write", folder):
        draft.mkdir(parents=True)
    try:
        yield draft
        with suppress(OSError):
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.part")


def _type_of(path: AnyPath) -> FileType:
    with _explained("read", path):
        filesystem, location = resolve(path)
        return filesystem.get_file_info(location).type


@contextmanager
def _explained(action: str, path: AnyPath) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise GatitError(f"Cannot {action} {path}: there is no such file or folder.") from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else " ".join(str(error).split()).rstrip(".")
        raise GatitError(f"Cannot {action} {path}: {reason}.") from None
