"""A user's word for a file or folder, as a path."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def absolute(path: PathLike) -> Path:
    """`path` from the root, without `~` or `..`. Links keep their names, since a case is called what the user sees."""
    path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (pathlib raises on a mistyped `~name`)
    if path.name == "..":
        return path.resolve()
    return path.parent.resolve() / path.name if ".." in path.parts else path
