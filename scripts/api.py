"""The jobs of the `gliofuse` command, from Python. Keyword settings are those of docs/settings.md.

Faults in what was given raise `GliofuseError`. A batch finishes its good cases before it raises `CasesFailedError`.
Each job imports what it needs when it is called, so that `import gliofuse` and `gliofuse --help` are instant.
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .messages import say
from .paths import PathLike, absolute
from .pipelines import run_config


def segment(
    inputs: PathLike | Sequence[PathLike] | Mapping[str, PathLike], output_dir: PathLike, **settings: Any
) -> list[dict[str, Any]]:
    """Write a mask for each case, volumes.csv and report.html into `output_dir`.

    Args:
        inputs: folders of cases or DICOM exams, or above them; or one case's files as `{"t1": ..., "t1c": ..., ...}`.

    Returns:
        For each case: `case`, its `volumes` in mL, the views' `disagreement`, `warnings`, and the sequences that were
        `missing`. Without a T1c, `et_ml` and `necrosis_ml` are None. A clinical exam also has `preparation`, what was
        taken and done, and `motions`, each registration as a 4x4 matrix in RAS mm.
    """
    source = "sequence_files" if isinstance(inputs, Mapping) else "dataset_dir"
    parser = run_config(["inference.json"], {**settings, source: inputs, "output_dir": output_dir})
    return parser.get_parsed_content("saver").results


def train(data: PathLike | Sequence[PathLike], output_dir: PathLike, **settings: Any) -> Path:
    """Train on the labelled cases in `data`, or resume that training, and return its RUN folder."""
    parser = run_config(["train.json"], {**settings, "dataset_dir": data, "output_dir": output_dir})
    return parser.get_parsed_content("run_folder").path


def evaluate(
    predictions: PathLike,
    truth: PathLike,
    output_dir: PathLike,
    label_scheme: str | None = None,
    prediction_scheme: str | None = None,
) -> list[dict[str, Any]]:
    """Score any tool's masks, and write scores.csv, summary.csv and report.html into `output_dir`.

    Args:
        label_scheme: the truths' scheme, where their files do not tell it.
        prediction_scheme: the masks' scheme, unless gliofuse wrote them.

    Returns:
        For each case: `case`, its `scores`, `warnings`, and the sequences that were `missing` when gliofuse made the
        mask. Without a T1c, the scores of the enhancing tumour are None.
    """
    from .scoring import score_masks

    return score_masks(absolute(predictions), absolute(truth), absolute(output_dir), label_scheme, prediction_scheme)


def demo(output_dir: PathLike = "gliofuse_demo", **settings: Any) -> list[dict[str, Any]]:
    """Draw a synthetic case and segment it with the shipped weights. Returns what `segment` does."""
    from .phantom import write_phantom

    say("Drawing a synthetic brain with a synthetic tumour. It shows no real person.")
    with tempfile.TemporaryDirectory() as scratch:
        return segment(write_phantom(Path(scratch) / "synthetic"), output_dir, **settings)


def export(
    output_dir: PathLike,
    model: PathLike = "multiview",
    format: str = "torchscript",
    shape: Sequence[int] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a model's plain float32 network into `output_dir` as model.ts or model.onnx, and return that file.

    Args:
        model: multiview, dualtrans, or a RUN folder.
        format: torchscript, which takes any size, or onnx.
        shape: the one (X, Y, Z) that an ONNX file takes; by default the model's window, or else 240 x 240 x 160.
    """
    from .ecosystem.export import export_network

    return export_network(absolute(output_dir), os.fspath(model), format, shape, overwrite)


def studies(
    data: PathLike | Sequence[PathLike],
    output_dir: PathLike,
    label_scheme: str | None = None,
    channels: Sequence[str] | None = None,
) -> list[dict[str, Any]]:
    """Make `output_dir` a studies folder for MONAI Label, with the cases in `data`. No label is ever overwritten.

    Returns:
        For each case: `case`, its link as `image`, and as `label` one of "written", "kept" and None.
    """
    from .ecosystem.studies import write_studies

    inputs = [data] if isinstance(data, str | os.PathLike) else data
    return write_studies([absolute(each) for each in inputs], absolute(output_dir), label_scheme, channels)


def validate(bundle: PathLike = ".", schema: PathLike | None = None) -> dict[str, str]:
    """Check a bundle's metadata, configs and weights. This runs the bundle's code.

    Args:
        schema: a copy of the metadata's schema. Without one it is downloaded, or that check is skipped.

    Returns:
        Each check's name, with "passed" or "skipped". A failed check raises.
    """
    from .ecosystem.validate import validate_bundle

    return validate_bundle(absolute(bundle), absolute(schema) if schema else None)


def release(output_dir: PathLike, bundle: PathLike = ".") -> list[Path]:
    """Pack a clone of the repository into gliofuse.zip and gliofuse_dualtrans.zip in `output_dir`, and return those."""
    from .ecosystem.release import write_zips

    return write_zips(absolute(bundle), absolute(output_dir))
