"""What gliofuse tells the user while it works, on standard error."""

import os
import sys
from collections.abc import Iterable

from tqdm import tqdm


def is_speaker() -> bool:
    """Under `torchrun` only the first process speaks."""
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    """Print a line above any progress bar, once however many processes run."""
    if is_speaker():
        tqdm.write(message, file=sys.stderr)


def counted(count: int, noun: str) -> str:
    """Such as "1 case" or "3 cases"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(lines: Iterable[str]) -> str:
    """The lines indented under a heading."""
    return "".join(f"\n  {line}" for line in lines)
