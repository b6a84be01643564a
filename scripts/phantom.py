"""Synthetic cases: a skull-stripped brain with a glioma, drawn from a seed. They show no real person."""

import gzip
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from .brats import SEQUENCES, Tissue, from_tissues
from .files import write_whole

# Typical brightness in T1, T1c, T2 and FLAIR, relative to white matter.
WHITE_MATTER = (1.0, 1.0, 1.0, 1.0)
GREY_MATTER = (0.78, 0.85, 1.35, 1.2)
FLUID = (0.35, 0.4, 2.7, 0.45)
TUMOUR = {
    Tissue.OEDEMA: (1.0, (0.8, 0.85, 2.0, 1.95)),
    Tissue.ENHANCING: (0.65, (0.75, 2.1, 1.7, 1.7)),
    Tissue.NECROSIS: (0.4, (0.55, 0.6, 2.5, 1.4)),
}
"""Each layer's radius, relative to the whole tumour's, and its brightness."""


def make_phantom(
    shape: tuple[int, int, int] = (150, 180, 140), seed: int = 0, tumour: bool = True
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """An int16 (X, Y, Z) volume for each sequence, zero outside the brain, and the true tissue map, all in RAS."""
    random = np.random.default_rng(seed)
    axes = np.meshgrid(*(np.linspace(-1, 1, size, dtype=np.float32) for size in shape), indexing="ij", sparse=True)

    def waves(count: int) -> np.ndarray:
        coarse = random.standard_normal((count,) * 3, np.float32)
        return ndimage.gaussian_filter(ndimage.zoom(coarse, np.divide(shape, count), order=1), min(shape) / count / 4)

    def distance(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        return np.sqrt(sum(((axis - at) / radius) ** 2 for axis, at, radius in zip(axes, centre, radii, strict=True)))

    depth, folds = distance((0, 0, 0), (0.9, 0.9, 0.9)), waves(24)
    brain = depth < 1
    image = np.full((*shape, len(SEQUENCES)), WHITE_MATTER, np.float32)
    image[depth + 0.25 * folds > 0.75] = GREY_MATTER
    image[depth + 0.25 * folds > 1.03] = FLUID
    for side in (-0.12, 0.12):
        image[distance((side, 0, 0.05), (0.08, 0.35, 0.14)) < 1] = FLUID

    tissues = np.zeros(shape, np.uint8)
    if tumour:
        centre = (random.choice([-0.4, 0.4]), random.uniform(-0.3, 0.3), random.uniform(-0.2, 0.3))
        reach = distance(centre, tuple(random.uniform(0.3, 0.4, 3))) * (1 + 0.2 * waves(10))
        for tissue, (radius, brightness) in TUMOUR.items():
            inside = (reach < radius) & brain
            tissues[inside], image[inside] = tissue, brightness

    image = ndimage.gaussian_filter(image, (0.6, 0.6, 0.6, 0)) + 0.04 * random.standard_normal(image.shape, np.float32)
    voxels = (500 * image.clip(0.05) * brain[..., None]).astype(np.int16)
    return dict(zip(SEQUENCES, np.moveaxis(voxels, -1, 0), strict=True)), tissues


def write_phantom(
    folder: Path,
    shape: tuple[int, int, int] = (150, 180, 140),
    seed: int = 0,
    tumour: bool = True,
    affine: np.ndarray | None = None,
) -> Path:
    """Write a labelled phantom into `folder` as BraTS 2021 would, named after the folder, at 1 mm by default."""
    images, tissues = make_phantom(shape, seed, tumour)
    for name, voxels in {**images, "seg": from_tissues(tissues, "brats2021")}.items():
        image = nib.Nifti1Image(voxels, np.eye(4) if affine is None else affine)
        write_whole(folder / f"{folder.name}_{name}.nii.gz", gzip.compress(image.to_bytes(), 1, mtime=0))
    return folder
