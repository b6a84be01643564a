"""Trained weights, with what is known about them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from ..bundle import SHIPPED
from ..errors import GliofuseError
from ..files import file_digest, read_json
from ..paths import PathLike, absolute
from ..settings import ARCHITECTURES, check_architecture
from .format import BEST, CASES, COPY_AGAIN, SETTINGS, read_settings, read_tensors


@dataclass(frozen=True)
class Weights:
    """A file of weights, and the architecture from the settings file beside it."""

    path: Path
    architecture: dict[str, Any]

    @cached_property
    def digest(self) -> str:
        """The start of the file's SHA-256."""
        return file_digest(self.path)[:12]

    @cached_property
    def trained_on(self) -> list[str]:
        """The ids of the cases that these weights, or those they started from, learnt from."""
        path = self.path.with_name(CASES)
        cases = read_json(path, COPY_AGAIN) if path.exists() else {}
        return [str(case) for part in ("inherited", "train") for case in cases.get(part, [])]

    @property
    def label(self) -> str:
        """Names the weights without the folders above them, for files that are passed on."""
        origin = "shipped" if self.path.parent in SHIPPED.values() else self.path.parent.name
        return f"{self.architecture['model']} ({origin}, {self.path.name}, SHA-256 {self.digest})"

    def load_into(self, network: torch.nn.Module) -> torch.nn.Module:
        """Fill `network` with these weights, and return it."""
        state = read_tensors(self.path)
        try:
            network.load_state_dict(state)
        except GliofuseError as error:
            raise GliofuseError(f"{self.path}: {error}") from None
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise GliofuseError(f"{self.path}: holds NaN or infinite weights. {COPY_AGAIN}")
        return network


def open_weights(model: PathLike, **changes: Any) -> Weights:
    """The weights of a shipped model's name, of a RUN folder, or of a file in one.

    `changes` that are not None replace settings on which the weights do not depend, such as the fusion rule.
    """
    path = SHIPPED.get(str(model)) or absolute(model)
    if model in ARCHITECTURES.keys() - SHIPPED.keys() and not path.exists():
        raise GliofuseError(f"{model} has no shipped weights. Train it, and give the folder that the training wrote.")
    path = path / BEST if path.is_dir() else path
    if not (path.is_file() and path.with_name(SETTINGS).is_file()):
        raise GliofuseError(
            f"{path}: found no weights with a {SETTINGS} beside them. "
            f"A model is {', '.join(SHIPPED)}, or the folder that a training wrote."
        )
    architecture = read_settings(path.parent)["architecture"]
    architecture |= {name: value for name, value in changes.items() if value is not None and name in architecture}
    check_architecture(architecture)
    return Weights(path, architecture)


def choose_architecture(model: str, start: Weights | None, **settings: dict[str, Any]) -> dict[str, Any]:
    """What a training builds: the network of the weights that it starts from, or else `model` with its `settings`."""
    if model not in list(settings):
        raise GliofuseError(
            f"'model' is {model}, but a training builds {' or '.join(settings)}. "
            "To go on from trained weights, give them as 'finetune'."
        )
    architecture = start.architecture if start else {"model": model, **settings[model]}
    check_architecture(architecture)
    return architecture
