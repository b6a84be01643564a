"""The last step of a registration: refining it on the brain, and refusing it unless it is evidently right."""

import numpy as np
from scipy import ndimage

from ..cases import Source
from ..errors import GliofuseError
from .agreement import SHIFT_MM, sharpness
from .registration import FINE_MM, refined_motion, simplified
from .volumes import Volume

LEAST_SHARPNESS = 1.5
"""Between the sharpness of wrong and of right registrations: see docs/clinical.md."""
_MARGIN_MM, _RIM_MM = 3, 8


class Aligner:
    """Aligns scans with `fixed`. Only the mask `brain` counts, since the neck, jaw and eyes do not move with it.

    Args:
        trust_outline: False where one mask may have stripped all scans, whose outlines then agree by construction.
    """

    def __init__(self, source: Source, fixed: Volume, brain: Volume, trust_outline: bool = True) -> None:
        self.source = source
        self.fixed = simplified(fixed, FINE_MM)
        mask, affine = brain.on(self.fixed.grid) > 0.5, self.fixed.affine
        depth_mm = ndimage.distance_transform_edt(np.pad(mask, 1), FINE_MM)[1:-1, 1:-1, 1:-1]
        self.interior = Volume(depth_mm > _RIM_MM, affine)
        whole = Volume(ndimage.binary_dilation(mask, iterations=round(_MARGIN_MM / FINE_MM)), affine)
        self.regions = [whole, self.interior] if trust_outline else [self.interior]

    def motion_of(self, source: Source, scan: Volume, start: np.ndarray) -> np.ndarray:
        """The 4x4 matrix in RAS mm, near `start`, that carries `scan` onto the fixed one."""
        moving, best = simplified(scan, FINE_MM), 0.0
        for region in self.regions if self.interior.voxels.any() else []:
            motion = refined_motion(self.fixed, moving, start, region)
            best = max(best, sharpness(self.fixed, moving.moved(motion), self.interior))
            if best >= LEAST_SHARPNESS:
                return motion
        raise GliofuseError(
            f"{source}: registration to {self.source} failed. At best they share {best:.2f} times the information "
            f"that they do {SHIFT_MM} mm off, and aligned scans share {LEAST_SHARPNESS} times or more. Check that both "
            "show the same brain, with the right orientation and voxel size. If a viewer shows them aligned as they "
            "are, add --register never."
        )
