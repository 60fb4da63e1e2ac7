"""Saved state: owner-only files, replaced atomically, in a versioned format without pickle.

A bundle is a NumPy `.npz` archive. Its member `meta` is JSON with the keys `format`, `version` and `state`, and
an array inside `state` is written as `{"$array": member}`.
"""

import fcntl
import io
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from ranc.shared.errors import InputError

State: TypeAlias = dict[str, Any]
"""JSON values and numeric arrays, nested freely."""


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def require_unused(path: Path) -> None:
    """Refuse a place for a new folder that holds anything but hidden files."""
    if path.is_file():
        raise InputError(f"{path} is a file. Name a new folder.")
    if path.exists() and any(not inside.name.startswith(".") for inside in path.iterdir()):
        raise InputError(f"{path} is not empty, and results are never overwritten. Name another folder.")


def sync_folder(path: Path) -> None:
    """Make the folder's list of names survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def exclusive(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a folder against other processes and threads that ask for it in this way."""
    descriptor = os.open(private_folder(folder), os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(f"Another job is using {folder}. Wait for it, or name another folder.") from None
        yield
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open an owner-only file that takes the place of `path` once it is whole and on disk."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
        sync_folder(path.parent)
    finally:
        Path(name).unlink(missing_ok=True)


def write_private(path: Path, content: bytes) -> None:
    """Replace `path` with an owner-only file that holds `content`."""
    with replacing(path) as file:
        file.write(content)


@dataclass(frozen=True)
class Format:
    """One kind of bundle, at the version that this code writes."""

    name: str
    version: int

    def dumps(self, state: State) -> bytes:
        arrays: dict[str, Any] = {}

        def member(array: np.ndarray[Any, Any] | np.generic) -> object:
            if isinstance(array, np.generic):
                return array.item()
            name = f"a{len(arrays)}"
            arrays[name] = array
            if array.dtype.hasobject:
                raise TypeError("a bundle holds no object arrays")
            return {"$array": name}

        meta = json.dumps({"format": self.name, "version": self.version, "state": state}, default=member)
        buffer = io.BytesIO()
        np.savez(buffer, meta=np.frombuffer(meta.encode(), np.uint8), **arrays)
        return buffer.getvalue()

    def loads(self, content: bytes, origin: object) -> State:
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                meta = json.loads(
                    archive["meta"].tobytes(),
                    object_hook=lambda value: archive[value["$array"]] if value.keys() == {"$array"} else value,
                )
            name, version = meta["format"], meta["version"]
        except (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile):
            raise InputError(f"{origin} is damaged, or is not a {self.name} file. Restore it from a backup.") from None
        if name != self.name:
            raise InputError(f"{origin} has the format {name!r}, where {self.name!r} is needed.")
        if version != self.version:
            raise InputError(f"{origin} has format version {version}; this ranc reads {self.version}. Upgrade ranc.")
        state: State = meta["state"]
        return state

    def save(self, path: Path, state: State) -> None:
        write_private(path, self.dumps(state))

    def load(self, path: Path) -> State:
        try:
            return self.loads(path.read_bytes(), path)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
