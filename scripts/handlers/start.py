"""What happens before a training's first step."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from monai.handlers import CheckpointLoader

from ..cache import CachedCases
from ..datasets import NO_CASES
from ..errors import GliofuseError
from ..label_survey import survey_labels
from ..messages import counted, listed, say


def loaded_by_monai(trainer: Any) -> Path | None:
    """The weights that a `CheckpointLoader` gives the trainer, which is how MONAI Label fine-tunes."""
    paths = [Path(handler.load_path) for handler in trainer.handlers if isinstance(handler, CheckpointLoader)]
    return paths[0] if paths else None


def prepare_cases(train: CachedCases, validation: CachedCases, label_scheme: str | None) -> dict[str, Any]:
    """Check and cache every case, listing all faults at once.

    Returns:
        The ids under "train" and "validation", and under "digest" a hash of their files and of how those were read.
    """
    if not len(train):
        raise GliofuseError(f"{NO_CASES} Training needs some that are not set apart for validation or testing.")
    say(f"Checking {counted(len(train) + len(validation), 'case')}, and caching them in {train.folder}")
    parts = {"train": train.fill(), "validation": validation.fill()}
    outcomes: Sequence[dict] = [*parts["train"], *parts["validation"]]
    faults = sorted(f"{outcome['id']}: {outcome['failure']}" for outcome in outcomes if "failure" in outcome)
    if faults:
        raise GliofuseError(
            f"Training has not started: {counted(len(faults), 'case')} must be mended or removed.{listed(faults)}"
        )
    survey_labels((outcome["label_facts"] for outcome in outcomes), named_by_user=label_scheme is not None)
    for outcome in outcomes:
        for warning in outcome["warnings"]:
            say(f"{outcome['id']}: {warning}")
    contents = repr(sorted((outcome["id"], outcome["content"]) for outcome in outcomes))
    ids = {part: sorted(outcome["id"] for outcome in outcomes) for part, outcomes in parts.items()}
    return {**ids, "digest": hashlib.sha256(contents.encode()).hexdigest()}
