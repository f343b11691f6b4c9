"""Atomic writes, content hashes, and output folders that belong to fpguard."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from fpguard.base.errors import InputError

StrPath = str | os.PathLike[str]

_MARKER, _LOCK = ".fpguard", "lock"
_DRAFTS = ".*." + "[0-9a-f]" * 8 + ".tmp"


@contextmanager
def open_atomic(path: StrPath) -> Iterator[BinaryIO]:
    """Write a file that appears whole when the block ends, or not at all."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    # Renaming a draft over /dev/null, /dev/stdout or a pipe would destroy it.
    if path.parent == Path("/dev") or (path.exists() and not path.is_file()):
        raise InputError(f"{path} is a device or a pipe. Name an ordinary file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def encode(text: str) -> bytes:
    """UTF-8, with any lone surrogate as the escape that JSON reads back."""
    return text.encode("utf-8", "backslashreplace")


def write_file(path: StrPath, content: str | bytes) -> None:
    with open_atomic(path) as file:
        file.write(encode(content) if isinstance(content, str) else content)


def write_json(path: StrPath, value: Any) -> None:
    write_file(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def json_line(row: Mapping[str, Any]) -> bytes:
    return encode(json.dumps(row, ensure_ascii=False, allow_nan=False) + "\n")


def write_jsonl(path: StrPath, rows: Iterable[Mapping[str, Any]]) -> None:
    with open_atomic(path) as file:
        file.writelines(map(json_line, rows))


def hash_file(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_value(value: Any) -> str:
    """A stable SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def cache_folder(name: str) -> Path:
    """A folder in the user's cache. `FPGUARD_CACHE` moves the whole cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fpguard"
    folder = Path(os.environ.get("FPGUARD_CACHE") or default) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def files_in(source: object) -> Iterator[Path]:
    """Each file that an input names. A folder, such as a bundle, stands for all that it holds."""
    if isinstance(source, str | os.PathLike):
        yield from Path(source).rglob("*") if Path(source).is_dir() else [Path(source)]
    elif isinstance(source, Sequence):
        for item in source:
            yield from files_in(item)


def refuse_overwriting(out: StrPath, inputs: Iterable[StrPath]) -> None:
    """Stop before an output file replaces one of the command's own inputs."""
    if Path(out).exists() and any(Path(path).exists() and Path(out).samefile(path) for path in inputs):
        raise InputError(f"{out} is also an input. Choose another output.")


@contextmanager
def own_folder(path: StrPath, kind: str) -> Iterator[Path]:
    """Hold an output folder for one job: a new or empty one, or one that fpguard made as this `kind`."""
    folder = Path(path)
    marker = folder / _MARKER / kind
    if folder.exists() and not marker.exists():
        if not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a new folder for the {kind}.")
        if not {*folder.iterdir(), *marker.parent.glob("*")} <= {marker.parent, marker.parent / _LOCK}:
            raise InputError(f"{folder} is not a {kind} folder that fpguard made. Name a new or empty one.")
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()
    lock = FileLock(marker.parent / _LOCK, is_singleton=True)  # one job may hold its folder twice
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another fpguard job is writing to {folder}. Wait, or choose another.") from None
    try:
        if lock.lock_counter == 1:
            for draft in (*folder.glob(_DRAFTS), *marker.parent.glob(_DRAFTS)):  # of a job that was killed
                draft.unlink()
        yield folder
    finally:
        lock.release()
