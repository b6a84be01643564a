"""The trainings behind the papers' comparisons. Each differs from the default recipe only as it says."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import yaml

from ..brats import FRAME
from ..bundle import CONFIGS
from ..settings import POSTPROCESSING

FUSION_EPOCHS = 15
"""The second of these begins about as far into a training as the third of the paper's 35."""

NO_CLEAN_UP = {"speck_ml": 0}
MOST_LIKELY = {"threshold": None, "speck_ml": 0.25}
"""Each voxel's most likely tissue, as in the papers. Its specks are smaller than those of the default threshold."""


class Arm(NamedTuple):
    """A training's settings, and its epochs, which are few because each ends in a checkpoint."""

    settings: Mapping[str, Any]
    epochs: int = 3

    def training(self, steps: int) -> dict[str, Any]:
        """All that the training is given, for a budget that `whole_epochs` returned."""
        epochs = math.gcd(steps, self.epochs)
        budget = {"epochs": epochs, "steps_per_epoch": steps // epochs}
        return {**self.settings, **budget, "frozen_norms": 0, "folds": 1, "workers": 0}


class Scoring(NamedTuple):
    """An arm's weights, evaluated with these settings."""

    arm: str
    settings: Mapping[str, Any]


def whole_epochs(steps: int) -> int:
    """`steps` rounded down to what every arm can divide into its epochs. A mere trial's few steps are kept."""
    return steps - steps % FUSION_EPOCHS or steps


def _on_cubes(**fusion_loss: float) -> Arm:
    """Cubes from the first step, so that all these arms see the same batches whenever their fusion loss starts."""
    return Arm({"slices_first": False, **fusion_loss}, FUSION_EPOCHS)


def _on_whole_slices(**network: Any) -> Arm:
    return Arm({"patch_size": list(FRAME), "context_slices": 0, **network})


def _papers_clean_up() -> dict[str, Any]:
    overlay = yaml.safe_load((CONFIGS / "multiview_paper.yaml").read_bytes())
    return {name: value for name, value in overlay.items() if name in POSTPROCESSING}


ARMS = {
    "dualtrans": Arm({"model": "dualtrans"}),
    "position_query": Arm({"model": "dualtrans", "position": "query"}),
    "position_bias": Arm({"model": "dualtrans", "position": "bias"}),
    "position_none": Arm({"model": "dualtrans", "position": "none"}),
    "default": Arm({}),
    "supplementary": _on_whole_slices(backbone="unet", supplementary=True),
    "unet": _on_whole_slices(backbone="unet"),
    "fcn": _on_whole_slices(backbone="fcn"),
    "fusion_from_start": _on_cubes(alpha=0.5, beta=1, fusion_start_epoch=1),
    "fusion_on": _on_cubes(alpha=0.5, beta=1, fusion_start_epoch=2),
    "fusion_high_alpha": _on_cubes(alpha=1.5, beta=1, fusion_start_epoch=2),
    "fusion_off": _on_cubes(),
    "segresnet": Arm({"model": "segresnet"}),
    "three_sequences": Arm({"sequences": ["t1c", "t2", "flair"]}),
    "no_swin_path": Arm({"model": "dualtrans", "swin_path": False}),
    "second_seed": Arm({"seed": 1}),
    "weighted_ce": Arm({"criterion": "weighted_ce"}),
}
"""The longest first, counting their scorings."""

SCORINGS = {
    **{name: Scoring(name, MOST_LIKELY) for name in ARMS},
    "no_clean_up": Scoring("default", MOST_LIKELY | NO_CLEAN_UP),
    "papers_clean_up": Scoring("default", _papers_clean_up()),
}
