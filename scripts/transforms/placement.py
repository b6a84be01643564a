"""A case's way onto the network's grid (cropped to the brain, RAS, 1 mm) and back."""

from dataclasses import dataclass

import numpy as np
import torch
from nibabel import orientations
from torch import Tensor
from torch.nn import functional

from ..boxes import Box
from ..cases import Grid

RAS = orientations.axcodes2ornt("RAS")


@dataclass(frozen=True)
class Placement:
    """Where the network's grid lies in a file's: `box` of `grid`, its axes swapped and flipped to the nearest of RAS.

    An oblique grid is not rotated. Heads lie a few degrees askew anyway, and so a 1 mm scan is never interpolated.
    """

    grid: Grid
    box: Box

    @property
    def orientation(self) -> np.ndarray:
        """For each axis of the file, the RAS axis that it becomes and its direction."""
        return orientations.io_orientation(self.grid.affine)

    @property
    def box_shape(self) -> tuple[int, ...]:
        """The box's size in the file's voxels, along R, A and S."""
        return tuple(self.box[axis].stop - self.box[axis].start for axis in np.argsort(self.orientation[:, 0]))

    @property
    def spacing(self) -> tuple[float, ...]:
        """The file's voxel size in mm, along R, A and S."""
        return tuple(float(self.grid.spacing[axis]) for axis in np.argsort(self.orientation[:, 0]))

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of the network's grid."""
        return tuple(max(round(size * step), 1) for size, step in zip(self.box_shape, self.spacing, strict=True))

    def to_ras(self, cropped: np.ndarray) -> np.ndarray:
        """A view along R, A and S of a volume that is cropped to the box."""
        return orientations.apply_orientation(cropped, self.orientation)

    def image_to_network(self, cropped: np.ndarray) -> Tensor:
        """A float32 volume that is cropped to the box, on the network's grid."""
        return _resized(torch.from_numpy(np.ascontiguousarray(self.to_ras(cropped))), self.shape)

    def tissues_to_network(self, tissues: np.ndarray) -> np.ndarray:
        """A tissue map on the file's whole grid, on the network's."""
        return _resized_tissues(np.ascontiguousarray(self.to_ras(tissues[self.box])), self.shape)

    def tissues_to_file(self, tissues: np.ndarray) -> np.ndarray:
        """A tissue map on the network's grid, on the file's whole grid."""
        return self._pasted(_resized_tissues(tissues, self.box_shape), outside=0)

    def map_to_file(self, values: Tensor, outside: float = 0.0) -> np.ndarray:
        """A float32 (X, Y, Z) map on the network's grid, on the file's whole grid."""
        return self._pasted(_resized(values, self.box_shape).numpy(), outside)

    def _pasted(self, volume: np.ndarray, outside: float) -> np.ndarray:
        whole = np.full(self.grid.shape, outside, volume.dtype, order="F")
        whole[self.box] = orientations.apply_orientation(volume, orientations.ornt_transform(RAS, self.orientation))
        return whole


def _resized(volume: Tensor, shape: tuple[int, ...]) -> Tensor:
    if volume.shape == shape:
        return volume
    return functional.interpolate(volume[None, None], shape, mode="trilinear")[0, 0]


def _resized_tissues(tissues: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each voxel takes the tissue with the largest interpolated share, which leaves smoother borders than nearest."""
    if tissues.shape == shape:
        return tissues
    resized = torch.zeros(shape, dtype=torch.uint8)
    largest = torch.zeros(shape)
    for tissue in range(int(tissues.max()) + 1):
        share = _resized(torch.from_numpy(tissues == tissue).float(), shape)
        resized.masked_fill_(share > largest, tissue)
        torch.maximum(largest, share, out=largest)
    return resized.numpy()
