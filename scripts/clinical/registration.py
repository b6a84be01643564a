"""Rigid registration by mutual information. A *motion* is a 4x4 matrix in RAS mm that carries a scan onto another."""

from typing import Any

import numpy as np
from nibabel import affines
from scipy import ndimage
from scipy.spatial.transform import Rotation

from .volumes import UNMOVED, Volume, box_grid

COARSE_MM, FINE_MM = 4.0, 1.5
_BINS = 32
_SAMPLES = {COARSE_MM: 15_000, FINE_MM: 120_000}
_SEED = 1
_BRAIN_RADIUS_MM = 50
_BLUR_MM = 2.5
_RIM_VOXELS = 3


def simplified(volume: Volume, spacing_mm: float) -> Volume:
    """`volume` in cubes of `spacing_mm`, with its brightest voxels clipped so that tissue fills the histogram."""
    grid = volume.grid
    blur = np.maximum(spacing_mm / np.array(grid.spacing) - 1, 0) / 2
    smooth = ndimage.gaussian_filter(volume.voxels, blur, output=np.float32, truncate=2.5)
    cubes = box_grid(grid, tuple(slice(0, size) for size in grid.shape), spacing_mm)
    voxels = Volume(smooth, volume.affine).on(cubes)
    voxels = voxels.clip(None, np.percentile(voxels[voxels != 0], 99.5))
    # A stripped brain is cropped to its outline, which needs air around it to count.
    margin = round(2 * COARSE_MM / spacing_mm) if np.mean(voxels == 0) > 0.2 else 0
    return Volume(np.pad(voxels, margin), cubes.affine @ affines.from_matvec(np.eye(3), [-margin] * 3))


def detail(scan: Volume) -> Volume:
    """A `simplified` scan less its blurred self, and 0 on its rim and outside.

    This leaves the anatomy's edges. It drops the shading of a coil, which does not move with the head, and the outline
    of a stripped brain, which is a mask's and may lie some mm off the anatomy.
    """
    # A scanner may round the darkest fluid to 0.
    within = ndimage.binary_erosion(ndimage.binary_fill_holes(scan.voxels != 0), iterations=_RIM_VOXELS)
    sigma = _BLUR_MM / np.array(scan.grid.spacing)
    blurred, weight = (
        ndimage.gaussian_filter(each, sigma, output=np.float32, truncate=2) for each in (scan.voxels * within, within)
    )
    voxels = (scan.voxels - blurred / np.maximum(weight, 1e-3)) * within
    limit = np.percentile(np.abs(voxels[within]), 99) if within.any() else 0
    return Volume(voxels.clip(-limit, limit), scan.affine)


def rough_motion(fixed: Volume, moving: Volume) -> np.ndarray:
    """The motion of `moving` onto `fixed` to a few mm, starting from the headers and from the centres of mass."""
    fixed, moving = simplified(fixed, COARSE_MM), simplified(moving, COARSE_MM)
    centred = affines.from_matvec(np.eye(3), centre_of(fixed) - centre_of(moving))
    attempts = [_optimised(fixed, moving, start, None, COARSE_MM) for start in (UNMOVED, centred)]
    return max(attempts, key=lambda attempt: attempt[1])[0]


def refined_motion(fixed: Volume, moving: Volume, start: np.ndarray, region: Volume) -> np.ndarray:
    """The best motion near `start`, judged in the mask `region`. Both scans are the `detail` at `FINE_MM`."""
    return _optimised(fixed, moving, start, region, FINE_MM)[0]


def centre_of(volume: Volume) -> np.ndarray:
    """The centre of mass of the brighter voxels, in RAS mm."""
    strength = np.abs(volume.voxels.astype(np.float32))
    return affines.apply_affine(volume.affine, np.argwhere(strength > strength.mean() / 2).mean(axis=0))


def size_of(motion: np.ndarray, point: np.ndarray) -> tuple[float, float]:
    """How far `motion` carries `point` in mm, and by how many degrees it turns."""
    shift = np.linalg.norm(affines.apply_affine(motion, point) - point)
    return float(shift), float(np.degrees(Rotation.from_matrix(motion[:3, :3]).magnitude()))


def _optimised(
    fixed: Volume, moving: Volume, start: np.ndarray, region: Volume | None, spacing_mm: float
) -> tuple[np.ndarray, float]:
    """The motion and its mutual information; or `start` and 0 if the scans do not overlap."""
    import SimpleITK as sitk

    transform = sitk.Euler3DTransform(centre_of(region or fixed).tolist())
    method = _method(spacing_mm)
    method.SetInitialTransform(transform, inPlace=True)
    candidates = np.count_nonzero(region.voxels) if region else fixed.voxels.size
    method.SetMetricSamplingPercentage(min(_SAMPLES[spacing_mm] / candidates, 1), _SEED)
    if region:
        method.SetMetricFixedMask(sitk.Cast(region.as_itk(), sitk.sitkUInt8))
    try:
        method.Execute(fixed.as_itk(), moving.moved(start).as_itk())
    except RuntimeError:
        return start, 0.0
    # ITK's transform takes a place in the fixed scan to the moving one.
    backwards = affines.from_matvec(np.reshape(transform.GetMatrix(), (3, 3)), transform.TransformPoint((0, 0, 0)))
    information = -method.GetMetricValue()
    return (np.linalg.inv(backwards) @ start, information) if information > 0 else (start, 0.0)


def _method(spacing_mm: float) -> Any:
    import SimpleITK as sitk

    method = sitk.ImageRegistrationMethod()
    # Threads would add up the histogram in an order that differs from run to run.
    method.SetNumberOfThreads(1)
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(_BINS)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(
        learningRate=spacing_mm / 2,
        minStep=spacing_mm / 100,
        numberOfIterations=150,
        relaxationFactor=0.7,
        gradientMagnitudeTolerance=1e-9,
    )
    # ITK's own estimate goes by the image's corners, and then turns so slowly that it stops short.
    method.SetOptimizerScales([_BRAIN_RADIUS_MM**2] * 3 + [1] * 3)
    return method
