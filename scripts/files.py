"""Writing files whole or not at all, into folders that one job holds at a time."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from .errors import GliofuseError

DRAFT = ".gliofuse.part"


def write_whole(path: Path, content: bytes | memoryview | str) -> None:
    """Put `content` (text as UTF-8) under `path` in one step, so that a kill or a full disk leaves no part of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}{DRAFT}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GliofuseError(
            f"{path}: could not be written ({error.strerror}). Free some space or choose another folder."
        ) from error


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Any) -> None:
    """`write_whole` for JSON data."""
    write_whole(path, json.dumps(content, indent=2) + "\n")


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    """The JSON object in one of our own files."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise GliofuseError(f"{path}: could not be read as JSON ({error}). {remedy}") from error
    if not isinstance(content, dict):
        raise GliofuseError(f"{path}: holds a {type(content).__name__}, but a JSON object was expected. {remedy}")
    return content


def hold_folder(folder: Path) -> BaseFileLock:
    """Lock `folder` against other gliofuse jobs until the lock is released, and clear what killed writers left."""
    lock = FileLock(folder / ".gliofuse" / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise GliofuseError(
            f"{folder}: another gliofuse job is writing here. Wait, or choose another folder."
        ) from error
    except OSError as error:
        raise GliofuseError(f"{folder}: cannot be written to ({error.strerror}). Choose another folder.") from error
    for pattern in (f".*{DRAFT}", f"*/.*{DRAFT}"):
        for draft in folder.glob(pattern):
            in_another_jobs_folder = draft.parent != folder and (draft.parent / ".gliofuse").exists()
            if not in_another_jobs_folder:
                draft.unlink(missing_ok=True)
    return lock


def require_ours(path: Path, signature: str) -> None:
    """Refuse to go on if `path` exists and its opening lacks `signature`, which every such file of ours has."""
    if path.exists():
        with path.open("rb") as file:
            if signature.encode() not in file.read(1000):
                raise GliofuseError(
                    f"{path}: exists and is not as gliofuse wrote it, so it is left alone. "
                    "Move it, or choose another output folder."
                )
