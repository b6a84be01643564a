"""Changes to a head's shape and to its tumour. Lengths are in mm."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from ...brats import Tissue
from .head import Head, beside, halo, softened, spread

LATTICE = 8
"""A deformation moves this many points along each axis, which is one every two centimetres of a brain."""

GRAFT_ROTATION = 40
GRAFT_SIZES = (0.5, 1.15)
GRAFT_WANDER = 10


def random_matrix(degrees: float, sizes: np.ndarray | float, random: np.random.Generator) -> np.ndarray:
    """A 3x3 matrix that turns by up to `degrees` about any axis, and makes `warped` magnify by `sizes`."""
    axis = random.normal(size=3)
    return Rotation.from_rotvec(axis / np.linalg.norm(axis) * random.uniform(0, degrees), True).as_matrix() / sizes


def warped(
    head: Head,
    matrix: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    shape: np.ndarray,
    deformation: float,
    random: np.random.Generator,
) -> Head:
    """A head of `shape` whose voxel `target + d` shows `source + matrix @ d`, give or take `deformation`."""
    points = np.stack(np.meshgrid(*(np.linspace(0, size - 1, LATTICE) for size in shape), indexing="ij"), axis=-1)
    origins = (points - target) @ matrix.T + source + random.normal(0, deformation, points.shape)
    lattice = beside(((2 * origins + 1) / head.shape - 1)[..., ::-1], head.layers).movedim(-1, 0)
    grid = spread(lattice.contiguous(), shape).movedim(0, -1)
    return Head(functional.grid_sample(head.layers[None], grid[None], align_corners=False)[0], head.sequences)


def healed(head: Head) -> Head:
    """The tumour covered with the mirror image of the other hemisphere."""
    mirrored = Head(head.layers.flip(1), head.sequences)
    return _blended(head, mirrored, halo(head.tumour.sum(dim=0)))


def grafted(host: Head, donor: Head, centre: np.ndarray, deformation: float, random: np.random.Generator) -> Head:
    """The donor's tumour around its voxel `centre`, turned and resized, in about that place of either hemisphere."""
    side = np.array([random.choice([-1, 1]), 1, 1])
    place = ((centre / donor.shape - 0.5) * side + 0.5) * host.shape + random.uniform(-1, 1, 3) * GRAFT_WANDER
    matrix = random_matrix(GRAFT_ROTATION, random.uniform(*GRAFT_SIZES), random) * side
    moved = warped(donor, matrix, centre, place, host.shape, deformation, random)
    return _blended(host, moved, halo(moved.tumour.sum(dim=0)) * (1 - host.tumour.sum(dim=0)))


def change_contrast(head: Head, sequences: Sequence[str], most: float, random: np.random.Generator) -> None:
    """Let each tumour tissue stand out more or less in each sequence, in place.

    Necrosis also grows brighter or darker, as it does with blood or fluid in it, but never seems to enhance.
    """
    shares = softened(head.tumour)
    gains = beside(random.uniform(-most, most, (len(shares), len(sequences), 1, 1, 1)), shares)
    for gain, share in zip(gains, shares, strict=True):
        head.image.addcmul_(head.image, gain * share)
    offsets = random.uniform(-3 * most, 3 * most, len(sequences)) * [name != "t1c" for name in sequences]
    head.image.addcmul_(beside(offsets, shares).view(-1, 1, 1, 1), shares[Tissue.NECROSIS - 1])


def remove_enhancement(head: Head, sequences: Sequence[str]) -> None:
    """Show the core in T1c as it is in T1, and relabel what enhanced as non-enhancing core, in place."""
    enhancing = head.tumour[Tissue.ENHANCING - 1]
    core = Tissue.NON_ENHANCING if len(head.tumour) >= Tissue.NON_ENHANCING else Tissue.NECROSIS
    # Vessels widen the spread of a T1c, so the same tissue lies nearer to its mean than in T1.
    unenhanced = 0.8 * head.image[sequences.index("t1")]
    head.image[sequences.index("t1c")].lerp_(unenhanced, halo(enhancing + head.tumour[Tissue.NECROSIS - 1]))
    head.tumour[core - 1].add_(enhancing)
    enhancing.zero_()


def _blended(head: Head, other: Head, weight: torch.Tensor) -> Head:
    return Head(head.layers.lerp(other.layers, weight * head.brain * other.brain), head.sequences)
