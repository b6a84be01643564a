"""Cleaning a tissue map: our removal of specks, and the multi-view paper's steps 3, 4 and 6 of Zhao et al. 2018."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from monai.transforms import Transform
from scipy import ndimage
from torch import Tensor

from ..boxes import bounding_box
from ..brats import SEQUENCES, Tissue, region_classes, region_mask
from ..enhancement import shows_enhancement
from ..errors import GliofuseError

TOUCHING = np.ones((3, 3, 3))
SPECKS = {
    "wt": (Tissue.BACKGROUND, "specks removed"),
    "tc": (Tissue.OEDEMA, "specks of core relabelled as oedema"),
    "et": (Tissue.NECROSIS, "specks of enhancement relabelled as non-enhancing"),
}
"""A speck of a region becomes the tissue that lies around that region."""


@dataclass(eq=False)
class CleanUpd(Transform):
    """Edits the tissue map `pred` on the network's grid, and lists each change in `clean_up`. Zero turns a step off.

    Args:
        sequences: the channels of `image`.
        speck_ml: a component of a region is a speck if it is smaller than this, and not the region's largest.
        speck_confidence: a component is no speck if the region's probability reaches this anywhere in it.
        min_component_share: drop tumour components smaller than this share of the largest.
        fill_holes: label background that the tumour encloses as necrosis.
        low_enhancement_share: where less than this share of the tumour enhances, relabel dark oedema as core.
        dark_oedema_spreads: how far under the mode of the brain's T1c oedema counts as dark.
    """

    sequences: Sequence[str] = SEQUENCES
    speck_ml: float = 0.0
    speck_confidence: float = 0.9
    min_component_share: float = 0.0
    fill_holes: bool = False
    low_enhancement_share: float = 0.0
    dark_oedema_spreads: float = 0.45

    def __post_init__(self) -> None:
        if self.low_enhancement_share and "t1c" not in self.sequences:
            raise GliofuseError("'low_enhancement_share' needs T1c, which these weights do not read. Set it to 0.")

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        if not data["pred"].any():
            return {**data, "clean_up": []}
        cleaned, changes = data["pred"].copy(), []
        box = bounding_box(cleaned)
        tumour, probabilities = cleaned[box], data["probabilities"][:, *box]

        def relabel(where: np.ndarray, tissue: Tissue, what: str) -> None:
            if where.any():
                tumour[where] = tissue
                changes.append(f"{np.count_nonzero(where) / 1000:.3f} mL of {what}")

        for region in SPECKS if self.speck_ml else ():
            relabel(self._specks(region_mask(tumour, region), region, probabilities), *SPECKS[region])
        if self.min_component_share:
            relabel(small_components(tumour > 0, self.min_component_share), Tissue.BACKGROUND, "small foci removed")
        if self.fill_holes:
            relabel(ndimage.binary_fill_holes(tumour) & (tumour == 0), Tissue.NECROSIS, "holes filled with necrosis")
        enhancing = np.count_nonzero(tumour == Tissue.ENHANCING)
        is_low = enhancing < self.low_enhancement_share * np.count_nonzero(tumour)
        if is_low and shows_enhancement(data.get("missing", ())):
            t1c = data["image"][self.sequences.index("t1c")].cpu().numpy()
            dark = t1c[box] < darkness_limit(t1c[t1c != 0], self.dark_oedema_spreads)
            core = Tissue.NON_ENHANCING if len(probabilities) > Tissue.NON_ENHANCING else Tissue.NECROSIS
            relabel(dark & (tumour == Tissue.OEDEMA), core, "dark oedema relabelled as non-enhancing core")
        return {**data, "pred": cleaned, "clean_up": changes}

    def _specks(self, mask: np.ndarray, region: str, probabilities: Tensor) -> np.ndarray:
        if not mask.any():
            return mask
        box = bounding_box(mask)
        inside = mask[box]
        components = ndimage.label(inside, TOUCHING)[0][inside]
        sizes = np.bincount(components)
        is_speck = (sizes < 1000 * self.speck_ml) & (sizes < sizes.max())
        tissues = region_classes(region, len(probabilities))
        belief = sum(probabilities[tissue][box].cpu().numpy()[inside] for tissue in tissues)
        is_speck[components[belief >= self.speck_confidence]] = False
        specks = np.zeros_like(mask)
        specks[box][inside] = is_speck[components]
        return specks


def small_components(mask: np.ndarray, share: float) -> np.ndarray:
    """The 26-connected components of `mask` that are smaller than `share` of the largest."""
    components, _ = ndimage.label(mask, TOUCHING)
    sizes = np.bincount(components.ravel())
    return mask & (sizes < share * sizes[1:].max())[components]


def darkness_limit(intensities: np.ndarray, spreads: float) -> float:
    """The commonest of the intensities, less `spreads` times their root mean square distance from it."""
    counts, edges = np.histogram(intensities, bins=256)
    mode = edges[counts.argmax() :][:2].mean()
    return float(mode - spreads * np.sqrt(np.mean((intensities - mode) ** 2)))
