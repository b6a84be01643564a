"""How a released case's sequences lie to each other, by normalised gradient fields.

It shares no metric, optimiser or resampling with the clinical stage, so that it can judge that stage.
"""

import numpy as np
from nibabel import affines
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from ..clinical.volumes import Volume

_BLUR_VOXELS, _RIM_VOXELS = 1.3, 10
_SAMPLES = 50_000
_BRAIN_RADIUS_MM = 50


def motion_by_gradients(fixed: Volume, moving: Volume) -> np.ndarray:
    """The 4x4 matrix in RAS mm that makes the edges of `moving` parallel to those of `fixed`, well inside the brain.

    Both are stripped, at about 1 mm, and within a few mm of each other.
    """
    random = np.random.default_rng(0)
    inside = np.argwhere(ndimage.distance_transform_edt(np.pad(fixed.voxels != 0, 1)) > _RIM_VOXELS) - 1
    # Off the lattice, since interpolation would otherwise favour whole voxels.
    indices = inside[np.sort(random.choice(len(inside), _SAMPLES))] + random.uniform(-0.5, 0.5, (_SAMPLES, 3))
    places = affines.apply_affine(fixed.affine, indices)
    wanted, edges, centre = _at(_edges(fixed), indices), _edges(moving), places.mean(axis=0)

    def backwards(steps_mm: np.ndarray) -> np.ndarray:
        rotation = Rotation.from_rotvec(steps_mm[:3] / _BRAIN_RADIUS_MM).as_matrix()
        return affines.from_matvec(rotation, centre - rotation @ centre + steps_mm[3:])

    def likeness(steps_mm: np.ndarray) -> float:
        motion = backwards(steps_mm)
        found = _at(edges, affines.apply_affine(np.linalg.inv(moving.affine) @ motion, places)) @ motion[:3, :3]
        return float(np.mean(np.sum(wanted * found, axis=1) ** 2))

    scale = -20 / likeness(np.zeros(6))
    options = {"eps": 0.02, "maxiter": 25, "gtol": 0.01}
    best = optimize.minimize(lambda steps_mm: scale * likeness(steps_mm), np.zeros(6), method="BFGS", options=options)
    return np.linalg.inv(backwards(best.x))


def _edges(volume: Volume) -> np.ndarray:
    """(3, X, Y, Z) gradients in RAS, of length near 1 at an edge and near 0 in noise."""
    along_axes = [ndimage.gaussian_filter(volume.voxels, _BLUR_VOXELS, order=order) for order in np.eye(3, dtype=int)]
    gradients = np.tensordot(np.linalg.inv(volume.affine[:3, :3]).T.astype(np.float32), along_axes, 1)
    lengths = np.linalg.norm(gradients, axis=0)
    return gradients / np.sqrt(lengths**2 + 2 * np.median(lengths[volume.voxels != 0]) ** 2)


def _at(field: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return np.stack([ndimage.map_coordinates(each, indices.T, order=1) for each in field], axis=1)
