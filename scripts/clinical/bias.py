"""Removing the smooth shading that a receiver coil lays over a scan, with ITK's N4."""

import numpy as np

from ..cases import Source
from ..errors import GliofuseError

_SHRINK = 4
_ITERATIONS = [20, 20, 20]


def without_bias(source: Source, brain: np.ndarray) -> np.ndarray:
    """A float32 (X, Y, Z) image at 1 mm that is 0 outside the brain, divided by its bias field."""
    import SimpleITK as sitk

    if np.count_nonzero(brain < 0) > 0.05 * np.count_nonzero(brain):
        raise GliofuseError(
            f"{source}: has negative intensities, but bias correction needs the scanner's. Leave out --correct_bias."
        )
    image = sitk.GetImageFromArray(np.ascontiguousarray(brain))
    small = sitk.Shrink(image, [_SHRINK] * 3)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(_ITERATIONS)
    n4.SetNumberOfWorkUnits(1)
    n4.Execute(small, small > 0)
    return brain / np.exp(sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image)))
