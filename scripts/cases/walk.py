"""Listing the image files under a folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from .names import is_image

_ARCHIVE_LITTER = "__MACOSX"


@dataclass
class Listing:
    """What a walk saw. `images` are all paths with an image suffix, also broken links and folders named like that."""

    images: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    empty_folders: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)


def lies_in(path: Path, place: Path) -> bool:
    """Whether `path` is `place` or below it, by whatever links either was reached."""
    return (path.parent.resolve() / path.name).is_relative_to(Path(place).resolve())


def walk(root: Path, depth: float = float("inf")) -> Listing:
    """Everything visible in `root` and up to `depth` levels of folders below it, in order of name, following links."""
    listing = Listing()
    branches: set[Path] = set()
    waiting = [(root, 0)]
    while waiting:
        folder, level = waiting.pop()
        real = folder.resolve()
        if real in branches or (level and folder.parent.resolve().is_relative_to(real)):
            continue
        folders = _list(folder, listing)
        # Only a folder with folders in it can close a loop. Any other may be linked many times, under many names.
        if folders and level < depth:
            branches.add(real)
            waiting += [(below, level + 1) for below in reversed(folders)]
    return listing


def _list(folder: Path, listing: Listing) -> list[Path]:
    """Add the files in `folder` to `listing`, and return the folders in it."""
    try:
        with os.scandir(folder) as scan:
            names = sorted(entry.name for entry in scan)
        visible = [folder / name for name in names if not name.startswith(".") and name != _ARCHIVE_LITTER]
        folders = [path for path in visible if not is_image(path) and path.is_dir()]
    except OSError as error:
        listing.unreadable[folder] = str(error.strerror)
        return []
    if all(name == ".DS_Store" or name.startswith("._") for name in names):
        listing.empty_folders.append(folder)
    for path in sorted(set(visible) - set(folders)):
        if is_image(path):
            listing.images.append(path)
        elif path.exists():
            listing.others.append(path)
        else:
            listing.unreadable[path] = f"it is a link to {path.readlink()}, which is missing"
    return folders
