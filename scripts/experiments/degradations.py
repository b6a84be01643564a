"""Ways in which scans are worse than BraTS's. None shares code with the training's augmentation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
from nibabel import affines, orientations
from numpy.random import Generator
from scipy import ndimage, stats
from scipy.spatial.transform import Rotation

from ..brats import VIEW_AXES

SLICE_MM = 5
BIAS = 0.3
NOISE = 0.1
DEGREES = 15
SHIFT_MM = 2


@dataclass(frozen=True)
class LabelledScan:
    """Float32 (X, Y, Z) `images`, zero outside the brain, and the true `tissues`. Each has its affine to RAS mm."""

    images: Mapping[str, np.ndarray]
    affine: np.ndarray
    tissues: np.ndarray
    truth_affine: np.ndarray


Degradation = Callable[[LabelledScan, Generator], LabelledScan]


def unchanged(scan: LabelledScan, random: Generator) -> LabelledScan:
    """The control."""
    return scan


def with_thick_slices(scan: LabelledScan, random: Generator) -> LabelledScan:
    """Runs of axial slices become their mean, on a coarser grid. The truth keeps the fine one."""
    axis = orientations.io_orientation(scan.affine)[:, 0].tolist().index(VIEW_AXES["axial"])
    run = max(round(SLICE_MM / affines.voxel_sizes(scan.affine)[axis]), 1)
    starts = np.arange(0, scan.tissues.shape[axis], run)
    to_fine = np.eye(4)
    to_fine[axis, axis], to_fine[axis, 3] = run, (run - 1) / 2
    images = {name: np.add.reduceat(image, starts, axis) / run for name, image in scan.images.items()}
    return replace(scan, images=images, affine=scan.affine @ to_fine)


def with_bias_field(scan: LabelledScan, random: Generator) -> LabelledScan:
    """Each sequence times its own quadratic field, which in the brain averages 1 and departs from it by `BIAS`."""

    def biased(image: np.ndarray) -> np.ndarray:
        brain = image != 0
        places = [np.linspace(-1, 1, size)[index] for size, index in zip(image.shape, brain.nonzero(), strict=True)]
        terms = [*places, *(one * other for one, other in combinations_with_replacement(places, 2))]
        field = random.standard_normal(len(terms)) @ np.stack(terms)
        field -= field.mean()
        result = image.copy()
        result[brain] *= 1 + BIAS * field / np.abs(field).max()
        return result

    return replace(scan, images={name: biased(image) for name, image in scan.images.items()})


def with_noise(scan: LabelledScan, random: Generator) -> LabelledScan:
    """Rician noise in the brain, with a sigma of `NOISE` times each sequence's mean there."""

    def noisy(image: np.ndarray) -> np.ndarray:
        brain = image != 0
        real, imaginary = random.normal(0, NOISE * abs(image[brain].mean()), (2, np.count_nonzero(brain)))
        result = image.copy()
        result[brain] = np.hypot(image[brain] + real, imaginary)
        return result

    return replace(scan, images={name: noisy(image) for name, image in scan.images.items()})


def with_rotation(scan: LabelledScan, random: Generator) -> LabelledScan:
    """The head and its truth turn by `DEGREES` about a random axis, on a grid that has grown to hold them."""
    to_mm = scan.affine[:3, :3]
    turn = Rotation.from_rotvec(DEGREES * _direction(random), degrees=True).as_matrix()
    forward = np.linalg.inv(to_mm) @ turn @ to_mm
    size = np.array(scan.tissues.shape)
    margin = np.ceil((np.abs(forward) @ size - size).clip(0) / 2).astype(int)
    shape, centre, back = tuple(size + 2 * margin), (size - 1) / 2, np.linalg.inv(forward)
    to_source = affines.from_matvec(back, centre - back @ (centre + margin))
    affine = scan.affine @ affines.from_matvec(np.eye(3), -margin)
    images = {name: _moved(image, to_source, shape) for name, image in scan.images.items()}
    tissues = ndimage.affine_transform(scan.tissues, to_source, output_shape=shape, order=0, mode="grid-constant")
    return LabelledScan(images, affine, tissues, affine)


def with_misregistration(scan: LabelledScan, random: Generator) -> LabelledScan:
    """Each sequence but the T1c moves by `SHIFT_MM` in a direction of its own."""

    def shifted(image: np.ndarray) -> np.ndarray:
        voxels = np.linalg.solve(scan.affine[:3, :3], SHIFT_MM * _direction(random))
        return _moved(image, affines.from_matvec(np.eye(3), -voxels), image.shape)

    return replace(scan, images={name: each if name == "t1c" else shifted(each) for name, each in scan.images.items()})


def without(sequence: str, scan: LabelledScan, random: Generator) -> LabelledScan:
    """The other sequences alone."""
    return replace(scan, images={name: image for name, image in scan.images.items() if name != sequence})


def _direction(random: Generator) -> np.ndarray:
    return stats.uniform_direction(3).rvs(random_state=random)


def _moved(image: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Linear interpolation among the brain's voxels alone, so that the brain gains no dim rim."""
    values, share = (
        ndimage.affine_transform(volume, to_source, output_shape=shape, output=np.float32, order=1)
        for volume in (image, image != 0)
    )
    return np.divide(values, share, out=np.zeros_like(values), where=share >= 0.5)
