"""The RUN folder of a training in progress."""

import json
from typing import Any

from filelock import BaseFileLock

from ..bundle import ROOT
from ..errors import GliofuseError
from ..files import hold_folder, read_json, write_json
from ..paths import absolute
from .format import BEST, CASES, CHECKPOINT, CURVES, FORMAT, HISTORY, LATEST, SETTINGS, read_settings, read_tensors

ELSEWHERE = "Choose another output folder; to build on these weights there, add --finetune with this folder."


class RunFolder:
    """A folder that takes one training only, however often that is resumed."""

    def __init__(self, path: str) -> None:
        self.path = absolute(path)
        self._lock: BaseFileLock | None = None

    def claim(self, architecture: dict[str, Any], recipe: dict[str, Any]) -> None:
        """Hold the folder, unless it belongs to the shipped weights, to another training or to another program."""
        if self.path.resolve().is_relative_to(ROOT / "models"):
            raise GliofuseError(f"{self.path}: holds the shipped weights, which are never overwritten. {ELSEWHERE}")
        self._lock = hold_folder(self.path)
        self._settings = json.loads(json.dumps({"format": FORMAT, "architecture": architecture, "recipe": recipe}))
        ours = (self.path / SETTINGS).exists()
        stored = read_settings(self.path) if ours else {}
        if (self.path / CHECKPOINT).exists() and ours:
            before, now = ({**each["architecture"], **each.get("recipe", {})} for each in (stored, self._settings))
            for name, value in now.items():
                if before.get(name) != value:
                    raise GliofuseError(
                        f"{self.path}: holds a training with {name} = {before.get(name)!r}, not {value!r}. "
                        f"Repeat its settings to resume it. Otherwise: {ELSEWHERE}"
                    )
            return
        for name in (BEST, LATEST, CHECKPOINT, HISTORY, CURVES, *([] if ours else [CASES])):
            if (self.path / name).exists():
                raise GliofuseError(f"{self.path}: holds a {name}, but no training that can be resumed. {ELSEWHERE}")

    def begin(self, cases: dict[str, Any]) -> dict[str, Any] | None:
        """Return the checkpoint to resume from, if any. Otherwise record the settings and what is learnt from."""
        if not (self.path / CHECKPOINT).exists():
            write_json(self.path / SETTINGS, self._settings)
            write_json(self.path / CASES, cases)
            return None
        if read_json(self.path / CASES, ELSEWHERE) != cases:
            raise GliofuseError(
                f"{self.path}: holds a training on other cases, files, channels or labels, or from other weights. "
                f"Give the same ones, which its {CASES} lists, to resume it. Otherwise: {ELSEWHERE}"
            )
        return read_tensors(self.path / CHECKPOINT)

    def release(self) -> None:
        """Let other jobs have the folder."""
        if self._lock is not None:
            self._lock.release()
