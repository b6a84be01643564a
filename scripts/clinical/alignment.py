"""The last step of a registration: refining it on the brain, and refusing it unless it is evidently right."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..cases import Source
from ..errors import GliofuseError
from .agreement import SHIFT_MM, agreement
from .registration import FINE_MM, detail, refined_motion, rough_motion, simplified
from .volumes import Volume

# docs/clinical.md has the sharpness of right and of wrong registrations, and their lead over the mirror image.
_LEAST_SHARPNESS, _GOOD_SHARPNESS, _CERTAIN_SHARPNESS = 1.35, 1.5, 2.5
_LEAST_LEAD = 1.5
_RIM_MM = 8
_MIRROR = np.diag([-1.0, 1, 1, 1])


class Fit(NamedTuple):
    """A 4x4 `motion` in RAS mm, and the `agreement` that it leads to."""

    motion: np.ndarray
    information: float
    sharpness: float


class Aligner:
    """Aligns scans with `fixed`, well inside the mask `brain`, since the neck, jaw and eyes do not move with that."""

    def __init__(self, source: Source, fixed: Volume, brain: Volume) -> None:
        self.source = source
        self.fixed = simplified(fixed, FINE_MM)
        self.detail = detail(self.fixed)
        mask = brain.on(self.fixed.grid) > 0.5
        depth_mm = ndimage.distance_transform_edt(np.pad(mask, 1), FINE_MM)[1:-1, 1:-1, 1:-1]
        self.interior = Volume(depth_mm > _RIM_MM, self.fixed.affine)
        if not self.interior.voxels.any():
            raise GliofuseError(f"{source}: its brain is too thin to register anything to. Check its voxel size.")
        self.notes: list[str] = []

    def motion_of(self, source: Source, scan: Volume, start: np.ndarray) -> np.ndarray:
        """The 4x4 matrix in RAS mm, near `start`, that carries `scan` onto the fixed one."""
        moving = simplified(scan, FINE_MM)
        fit = self._fit(moving, start)
        if fault := self._fault(fit, moving):
            raise GliofuseError(
                f"{source}: registration to {self.source} failed: {fault}. Check that both show the same brain, with "
                "the right orientation and voxel size. If a viewer shows them aligned already, add --register never."
            )
        if fit.sharpness < _GOOD_SHARPNESS:
            self.notes.append(f"{source}: its registration is less certain than usual. Check it in the report.")
        return fit.motion

    def _fit(self, moving: Volume, start: np.ndarray) -> Fit:
        edges = detail(moving)
        motion = refined_motion(self.detail, edges, start, self.interior)
        return Fit(motion, *agreement(self.detail, edges.moved(motion), self.interior))

    def _fault(self, fit: Fit, moving: Volume) -> str | None:
        if fit.sharpness < _LEAST_SHARPNESS:
            return (
                f"where they fit best, they share {fit.sharpness:.2f} times the information that they do {SHIFT_MM} mm "
                f"off, but {_LEAST_SHARPNESS} times or more is expected"
            )
        if fit.sharpness < _CERTAIN_SHARPNESS:
            # Thick slices blunt a right fit. A scan's mirror image shows how well a brain fits that is only similar.
            mirrored = moving.moved(_MIRROR)
            rival = self._fit(mirrored, rough_motion(self.fixed, mirrored))
            if fit.information < _LEAST_LEAD * rival.information:
                return "with left and right swapped it fits about as well or better"
        return None
