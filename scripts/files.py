"""Writing a file whole or not at all."""

import os
from pathlib import Path

from .errors import GliofuseError


def write_whole(path: Path, content: bytes | memoryview | str) -> None:
    """Put `content` (text as UTF-8) under `path` in one step, so that a kill or a full disk leaves no part of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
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


def remove_drafts(folder: Path) -> None:
    """Delete what killed writers left in `folder`. Only for the process that holds the folder."""
    for draft in folder.glob(".*.[0-9]*.part"):
        draft.unlink(missing_ok=True)
