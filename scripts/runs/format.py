"""The files of a RUN folder. They hold tensors, numbers and names, so opening one can run no code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from ..errors import GliofuseError
from ..files import read_json, write_whole
from ..settings import check_architecture

FORMAT = 1

BEST = "model.pt"
LATEST = "latest.pt"
CHECKPOINT = "checkpoint.pt"
SETTINGS = "settings.json"
CASES = "cases.json"
HISTORY = "history.csv"
CURVES = "curves.png"

COPY_AGAIN = "Copy it again from the folder that the training wrote."


def read_settings(folder: Path) -> dict[str, Any]:
    """The checked settings file: `format`, `architecture` and `recipe`."""
    path = folder / SETTINGS
    settings = read_json(path, COPY_AGAIN)
    if settings.get("format") != FORMAT or not isinstance(settings.get("architecture"), dict):
        raise GliofuseError(
            f"{path}: has format {settings.get('format')!r}, but this gliofuse reads format {FORMAT} with an "
            f"architecture. If a later gliofuse wrote it, upgrade. Otherwise: {COPY_AGAIN}"
        )
    try:
        check_architecture(settings["architecture"])
    except GliofuseError as error:
        raise GliofuseError(f"{path}: {error} {COPY_AGAIN}") from None
    return settings


def read_tensors(path: Path) -> dict[str, Any]:
    """A dict of tensors and plain values, on the CPU."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError):
        content = None
    if not isinstance(content, dict):
        raise GliofuseError(
            f"{path}: is not a PyTorch file of plain tensors. It may be cut short, be a Git LFS pointer, "
            f"or hold Python objects, which are never loaded. {COPY_AGAIN}"
        )
    return content


def write_tensors(path: Path, content: dict[str, Any]) -> None:
    """Write what `read_tensors` reads."""
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_whole(path, buffer.getbuffer())


def write_weights(path: Path, network: torch.nn.Module) -> None:
    """Write a bare state dict, with the parameters in half precision."""
    parameters = dict(network.named_parameters())
    state = {name: value.half() if name in parameters else value for name, value in network.state_dict().items()}
    if not all(value.isfinite().all() for value in state.values()):
        raise GliofuseError(f"{path}: not written, since the weights have diverged. Train with a lower learning rate.")
    write_tensors(path, {name: value.cpu().contiguous() for name, value in state.items()})
