"""A trained network as a file that runs without gliofuse. It is the plain float32 network, under its contract."""

import importlib.util
import io
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from monai.data import save_net_with_metadata

from ..brats import FRAME
from ..bundle import CONFIGS
from ..errors import GliofuseError
from ..files import read_json, write_whole
from ..messages import say
from ..networks import build_network
from ..runs import Weights, open_weights
from ..runs.format import SETTINGS
from ..settings import check_values
from ..settings.checks import require
from ..settings.rules import FLAG, PATH, one_of
from ..settings.table import SIZE

SUFFIXES = {"torchscript": ".ts", "onnx": ".onnx"}
RULES = {"model": PATH, "format": one_of(SUFFIXES), "shape": SIZE.or_none(), "overwrite": FLAG}


def export_network(folder: Path, model: str, format: str, shape: Sequence[int] | None, overwrite: bool) -> Path:
    """Write model.ts or model.onnx into `folder`. `shape` is the one input size of the latter."""
    check_values({"model": model, "format": format, "shape": shape, "overwrite": overwrite}, RULES)
    require(format == "onnx" or not shape, "TorchScript takes any size. Leave 'shape' out, or set 'format' to onnx.")
    path = folder / f"model{SUFFIXES[format]}"
    require(overwrite or not path.exists(), f"{path}: exists already. Add --overwrite, or choose another folder.")
    if format == "onnx":
        _require_onnx()
    weights = open_weights(model)
    say(f"Weights: {weights.label}")
    network = weights.load_into(build_network(weights.architecture)).eval()
    with warnings.catch_warnings():
        # PyTorch's notices about its own exporters are nothing that a user could act on.
        warnings.simplefilter("ignore", FutureWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        content = _onnx(network, weights, shape) if format == "onnx" else _torchscript(network, weights)
    write_whole(path, content)
    say(f"Wrote {path} ({len(content) / 1e6:.1f} MB)")
    return path


def _require_onnx() -> None:
    if missing := [name for name in ("onnx", "onnxscript") if not importlib.util.find_spec(name)]:
        raise GliofuseError(
            f"An ONNX export needs {' and '.join(missing)}, which this environment lacks. "
            "Install the export's packages with: pip install onnx onnxscript onnxruntime"
        )


def _torchscript(network: torch.nn.Module, weights: Weights) -> bytes:
    buffer = io.BytesIO()
    save_net_with_metadata(
        torch.jit.script(network),
        buffer,
        include_config_vals=False,
        meta_values=read_json(CONFIGS / "metadata.json", "Install gliofuse again."),
        more_extra_files={SETTINGS: json.dumps(_description(weights)).encode()},
    )
    return buffer.getvalue()


def _onnx(network: torch.nn.Module, weights: Weights, shape: Sequence[int] | None) -> bytes:
    architecture = weights.architecture
    image = torch.zeros(1, len(architecture["sequences"]), *(shape or architecture.get("window", FRAME)))
    say(f"Input: {' x '.join(map(str, image.shape))}")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program = torch.onnx.export(network, (image,), input_names=["image"], output_names=["pred"], verbose=False)
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    program.model.metadata_props[SETTINGS] = json.dumps(_description(weights))
    return program.model_proto.SerializeToString()


def _description(weights: Weights) -> dict:
    return {"weights": weights.label, "architecture": weights.architecture}
