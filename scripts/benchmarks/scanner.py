"""A scanner in software: it images an aligned case anew, on differing grids, while the head moves between scans."""

from pathlib import Path

import numpy as np
from nibabel import affines
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..clinical.registration import centre_of
from ..clinical.volumes import Volume
from ..phantom import make_phantom
from .dicom_writer import PROTOCOL, write_series

MOST_MM, MOST_DEGREES = 10, 8
_BONE_MM, _SCALP_MM = 7, 13
FIELD_MM = np.array([200, 230, 190])
GRIDS = {
    "t1c": ("xyz", (0.9, 0.9, 1.2), 6),
    "t1": ("xyz", (0.9, 0.9, 4.0), -5),
    "t2": ("xyz", (0.6, 0.6, 5.0), 10),
    "flair": ("xzy", (0.9, 0.9, 4.0), 0),
}
"""The world axes of columns, rows and slices, their spacing in mm, and the forward tilt in degrees."""


def random_motion(centre: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A 4x4 matrix that turns about `centre` and shifts, each in any direction by half to all of the most allowed."""
    turn, shift = (each / np.linalg.norm(each) * random.uniform(0.5, 1) for each in random.standard_normal((2, 3)))
    rotation = Rotation.from_rotvec(turn * MOST_DEGREES, degrees=True).as_matrix()
    return affines.from_matvec(rotation, centre - rotation @ centre + shift * MOST_MM)


def scan(volume: Volume, sequence: str, centre: np.ndarray) -> Volume:
    """`volume` on the sequence's grid around `centre`. A thick slice is the mean of samples about 1 mm apart."""
    order, spacing, tilt = GRIDS[sequence]
    axes = ["xyz".index(axis) for axis in order]
    shape = np.round(FIELD_MM[axes] / spacing).astype(int)
    matrix = Rotation.from_euler("x", tilt, degrees=True).as_matrix() @ -np.eye(3)[:, axes] * spacing
    affine = affines.from_matvec(matrix, centre - matrix @ (shape - 1) / 2)
    samples = round(spacing[2])
    total = np.zeros(shape, np.float32)
    for depth in (np.arange(samples) + 0.5) / samples - 0.5:
        to_index = np.linalg.inv(volume.affine) @ affine @ affines.from_matvec(np.eye(3), [0, 0, depth])
        total += ndimage.affine_transform(volume.voxels, to_index, output_shape=total.shape, output=np.float32, order=1)
    return Volume(total / samples, affine)


def in_another_contrast(t1c: Volume, seed: int) -> Volume:
    """A stripped T1c's anatomy exactly in place, with T2-like intensities, and with shading and noise of its own."""
    random, brain = np.random.default_rng(seed), t1c.voxels != 0
    levels = np.percentile(t1c.voxels[brain], [1, 15, 45, 80, 97, 99.9])
    tissue = np.interp(t1c.voxels, levels, [1000, 750, 480, 330, 600, 500])
    shading = np.exp(0.15 * ndimage.zoom(random.standard_normal((3, 3, 3)), np.divide(brain.shape, 3), order=1))
    noise = ndimage.gaussian_filter(random.standard_normal(brain.shape, np.float32), 1.5)
    return Volume(((tissue * shading + 70 * noise / noise.std()).clip(1) * brain).astype(np.float32), t1c.affine)


def write_exam(folder: Path, volumes: dict[str, Volume], centre: np.ndarray, seed: int | None) -> dict[str, np.ndarray]:
    """Scan aligned `volumes` into a DICOM exam, and return their motions in RAS mm. No `seed`, no motion."""
    random = np.random.default_rng(seed)
    motions = {name: np.eye(4) if seed is None else random_motion(centre, random) for name in volumes}
    for name, volume in volumes.items():
        scanned = scan(volume.moved(motions[name]), name, centre)
        write_series(folder / name, scanned.voxels * (4000 / scanned.voxels.max()), scanned.affine, **PROTOCOL[name])
    return motions


def phantom_exam(folder: Path) -> Path:
    """A DICOM exam of a phantom with bone, scalp and noisy air, which needs every step of the clinical stage."""
    brains = {name: np.pad(voxels, _SCALP_MM) for name, voxels in make_phantom()[0].items()}
    outside_mm = ndimage.distance_transform_edt(brains["t1"] == 0)
    around = np.select([outside_mm == 0, outside_mm <= _BONE_MM, outside_mm <= _SCALP_MM], [0, 50, 750])
    noise = np.random.default_rng(0).rayleigh(10, around.shape)
    heads = {name: Volume((brain + around + noise).astype(np.float32), np.eye(4)) for name, brain in brains.items()}
    write_exam(folder, heads, centre_of(heads["t1"]), seed=0)
    return folder
