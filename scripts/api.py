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
from .pipelines import run_config

PathLike = str | os.PathLike[str]


def segment(
    inputs: PathLike | Sequence[PathLike] | Mapping[str, PathLike], output_dir: PathLike, **settings: Any
) -> list[dict[str, Any]]:
    """Write a mask for each case, volumes.csv and report.html into `output_dir`.

    Args:
        inputs: case folders or folders above cases; or one case's files as `{"t1": ..., "t1c": ..., ...}`.

    Returns:
        For each case: `case`, its `volumes` in mL, the views' `disagreement` and `warnings`.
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
        For each case: `case`, its `scores` and `warnings`.
    """
    from .scoring import score_masks

    masks, truths, folder = (Path(path).expanduser().absolute() for path in (predictions, truth, output_dir))
    return score_masks(masks, truths, folder, label_scheme, prediction_scheme)


def demo(output_dir: PathLike = "gliofuse_demo", **settings: Any) -> list[dict[str, Any]]:
    """Draw a synthetic case and segment it with the shipped weights. Returns what `segment` does."""
    from .phantom import write_phantom

    say("Drawing a synthetic brain with a synthetic tumour. It shows no real person.")
    with tempfile.TemporaryDirectory() as scratch:
        return segment(write_phantom(Path(scratch) / "synthetic"), output_dir, **settings)
