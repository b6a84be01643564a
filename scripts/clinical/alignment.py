"""The last step of a registration: refining it on the brain, and refusing it unless it is evidently right."""

import numpy as np
from scipy import ndimage

from ..cases import Source
from ..errors import GliofuseError
from .agreement import SHIFT_MM, sharpness
from .registration import FINE_MM, refined_motion, simplified
from .volumes import Volume

LEAST_SHARPNESS, LEAST_INTERIOR_SHARPNESS = 1.5, 1.65
"""Between wrong and right registrations: see docs/clinical.md. A fit to the very region that is judged needs more."""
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
        self.attempts = [(whole, LEAST_SHARPNESS)] * trust_outline + [(self.interior, LEAST_INTERIOR_SHARPNESS)]

    def motion_of(self, source: Source, scan: Volume, start: np.ndarray) -> np.ndarray:
        """The 4x4 matrix in RAS mm, near `start`, that carries `scan` onto the fixed one."""
        moving, found = simplified(scan, FINE_MM), 0.0
        for region, least in self.attempts if self.interior.voxels.any() else []:
            motion = refined_motion(self.fixed, moving, start, region)
            found = sharpness(self.fixed, moving.moved(motion), self.interior)
            if found >= least:
                return motion
        raise GliofuseError(
            f"{source}: registration to {self.source} failed. Where they fit best, they share {found:.2f} times the "
            f"information that they do {SHIFT_MM} mm off, but {LEAST_INTERIOR_SHARPNESS} times or more is expected. "
            "Check that both show the same brain, with the right orientation and voxel size. If a viewer shows them "
            "aligned as they are, add --register never."
        )
