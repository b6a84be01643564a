"""The multi-view paper's post-processing: steps 3, 4 and 6 of Zhao et al. 2018, with thresholds of our own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from monai.transforms import Transform
from scipy import ndimage

from ..boxes import bounding_box
from ..brats import SEQUENCES, Tissue
from ..errors import GliofuseError


class CleanUpd(Transform):
    """Edits the tissue map `pred` on the network's grid, and adds each change to `warnings`.

    Args:
        sequences: the channels of `image`.
        min_component_share: drop tumour components smaller than this share of the largest.
        fill_holes: label background that the tumour encloses as necrosis.
        low_enhancement_share: where less than this share of the tumour enhances, relabel dark oedema as core.
        dark_oedema_spreads: how far under the mode of the brain's T1c oedema counts as dark.
    """

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        min_component_share: float = 0.0,
        fill_holes: bool = False,
        low_enhancement_share: float = 0.0,
        dark_oedema_spreads: float = 0.45,
    ) -> None:
        if low_enhancement_share and "t1c" not in sequences:
            raise GliofuseError("'low_enhancement_share' needs T1c, which these weights do not read. Set it to 0.")
        self.sequences = list(sequences)
        self.min_component_share = min_component_share
        self.fill_holes = fill_holes
        self.low_enhancement_share = low_enhancement_share
        self.dark_oedema_spreads = dark_oedema_spreads

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        if not data["pred"].any():
            return dict(data)
        cleaned, warnings = data["pred"].copy(), list(data["warnings"])
        box = bounding_box(cleaned)
        tumour = cleaned[box]

        def relabel(where: np.ndarray, tissue: Tissue, what: str) -> None:
            if where.any():
                tumour[where] = tissue
                warnings.append(f"Clean-up {what}: {np.count_nonzero(where) / 1000:.3f} mL.")

        if self.min_component_share:
            relabel(small_components(tumour > 0, self.min_component_share), Tissue.BACKGROUND, "removed small foci")
        if self.fill_holes:
            relabel(ndimage.binary_fill_holes(tumour) & (tumour == 0), Tissue.NECROSIS, "filled holes with necrosis")
        if np.count_nonzero(tumour == Tissue.ENHANCING) < self.low_enhancement_share * np.count_nonzero(tumour):
            t1c = data["image"][self.sequences.index("t1c")].cpu().numpy()
            dark = t1c[box] < darkness_limit(t1c[t1c != 0], self.dark_oedema_spreads)
            core = Tissue.NON_ENHANCING if len(data["probabilities"]) > Tissue.NON_ENHANCING else Tissue.NECROSIS
            relabel(dark & (tumour == Tissue.OEDEMA), core, "relabelled dark oedema as non-enhancing core")
        return {**data, "pred": cleaned, "warnings": warnings}


def small_components(mask: np.ndarray, share: float) -> np.ndarray:
    """The 26-connected components of `mask` that are smaller than `share` of the largest."""
    components, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    sizes = np.bincount(components.ravel())
    return mask & (sizes < share * sizes[1:].max())[components]


def darkness_limit(intensities: np.ndarray, spreads: float) -> float:
    """The commonest of the intensities, less `spreads` times their root mean square distance from it."""
    counts, edges = np.histogram(intensities, bins=256)
    mode = edges[counts.argmax() :][:2].mean()
    return float(mode - spreads * np.sqrt(np.mean((intensities - mode) ** 2)))
