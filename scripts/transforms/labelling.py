"""From the network's probabilities to a tissue map on the input's grid, with its measurements."""

from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform
from torch import Tensor

from ..brats import Tissue, region_classes
from ..enhancement import enhancement_warnings, measurable, shows_enhancement
from ..errors import GliofuseError
from ..metrics import dice_scores, region_volumes


def suspect_voxels(probabilities: Tensor, doubt: float = 0.5) -> Tensor:
    """Flat indices of the voxels of (N, classes, X, Y, Z) where any of the N gives tumour `doubt` or more.

    Elsewhere background wins for each of them and for every fusion of them, so only these few need a decision.
    """
    return (probabilities[:, 0].amin(dim=0).flatten() <= 1 - doubt).nonzero()[:, 0]


def tissue_map(
    probabilities: Tensor, voxels: Tensor, shape: tuple[int, ...], threshold: float | None = None
) -> np.ndarray:
    """The map of `shape`, from (classes, N) `probabilities` at N flat indices, with background elsewhere.

    Args:
        threshold: the probability above which a voxel belongs to the whole tumour, and to its core. None takes
            each voxel's most likely tissue.
    """
    chosen = probabilities.max(dim=0).indices if threshold is None else _by_regions(probabilities, threshold)
    tissues = np.zeros(shape, np.uint8)
    tissues.reshape(-1)[voxels.cpu().numpy()] = chosen.cpu().numpy()
    return tissues


def _by_regions(probabilities: Tensor, threshold: float) -> Tensor:
    core = torch.tensor(region_classes("tc", len(probabilities)), device=probabilities.device)
    outside_core = torch.where(1 - probabilities[Tissue.BACKGROUND] > threshold, Tissue.OEDEMA, Tissue.BACKGROUND)
    of_core = probabilities[core]
    return torch.where(of_core.sum(dim=0) > threshold, core[of_core.max(dim=0).indices], outside_core)


class UndividedCored(Transform):
    """Where the T1c is `missing`, moves the probability of enhancement to necrosis, in `pred` and `views`."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        if shows_enhancement(data.get("missing", ())):
            return dict(data)
        return {**data, **{key: _undivided(data[key]) for key in ("pred", "views") if data.get(key) is not None}}


def _undivided(probabilities: Tensor) -> Tensor:
    merged = probabilities.clone()
    by_tissue = merged.unbind(dim=-4)
    by_tissue[Tissue.NECROSIS].add_(by_tissue[Tissue.ENHANCING])
    by_tissue[Tissue.ENHANCING].zero_()
    return merged


class ChooseTissuesd(Transform):
    """Turns `pred`, (classes, X, Y, Z), into a `tissue_map` by `threshold`, and keeps the former as `probabilities`."""

    def __init__(self, threshold: float | None = None) -> None:
        self.threshold = threshold

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        probabilities = data["pred"]
        if not probabilities[0].sum().isfinite():
            raise GliofuseError("The network's output is not finite. Try --precision fp32, or other weights.")
        voxels = suspect_voxels(probabilities[None], self.threshold or 0.5)
        tissues = tissue_map(probabilities.flatten(1)[:, voxels], voxels, probabilities.shape[1:], self.threshold)
        return {**data, "pred": tissues, "probabilities": probabilities}


class ToInputGridd(Transform):
    """Takes the tissue map `pred` to the input's grid, and keeps it on the network's as `tissues`."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        placement = data["placement"]
        return {
            **data,
            "tissues": data["pred"],
            "pred": placement.tissues_to_file(data["pred"]),
            # MONAI Label writes its answer on the grid that this describes.
            "image_meta_dict": {"spatial_shape": placement.grid.shape, "original_affine": placement.grid.affine},
        }


class MeasureVolumesd(Transform):
    """Adds `result`: `volumes` in mL, `missing`, `disagreement`, `clean_up`, `warnings`, and an exam's steps."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        placement, missing = data["placement"], data.get("missing", [])
        warnings = [*data["warnings"], *enhancement_warnings(missing)]
        volumes = region_volumes(data["pred"][placement.box], placement.grid.affine)
        result = {
            "volumes": measurable(volumes, missing),
            "missing": missing,
            "disagreement": disagreement(data.get("views"), missing),
            "clean_up": data["clean_up"],
            "warnings": [*warnings, *([] if data["tissues"].any() else ["No tumour was found."])],
        }
        result |= {key: data[key] for key in ("preparation", "motions") if key in data}
        return {**data, "result": result}


def disagreement(views: Tensor | None, missing: Collection[str] = ()) -> float | None:
    """One minus the mean Dice over regions and pairs of (views, classes, X, Y, Z); None with fewer than two views."""
    if views is None or len(views) < 2:
        return None
    choices = views.flatten(2)[..., suspect_voxels(views)].max(dim=1).indices.to("cpu", torch.uint8).numpy()
    maps = np.pad(choices, [(0, 0), (0, 1)], constant_values=Tissue.BACKGROUND)[..., None, None]
    scores = [score for pair in combinations(maps, 2) for score in measurable(dice_scores(*pair), missing).values()]
    return round(1 - float(np.mean([score for score in scores if score is not None])), 4)


def uncertainty(views: Tensor) -> Tensor:
    """(views, classes, X, Y, Z) to (X, Y, Z) in 0..1: the mean total variation distance between pairs of views."""
    pairs = list(combinations(views, 2))
    return sum(((one - other).abs_().sum(dim=0) for one, other in pairs), torch.zeros(())) / (2 * len(pairs))
