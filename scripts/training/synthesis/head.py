"""A case in a form that can be resampled and blended, labels and all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Head:
    """Float32 (channels, X, Y, Z) `layers`: the sequences, then each voxel's share of brain and of each tissue."""

    layers: Tensor
    sequences: int

    @classmethod
    def of(cls, case: Mapping[str, Any], classes: int) -> "Head":
        """From a cached case's (X, Y, Z, sequences) `image` and (X, Y, Z) `tissues`."""
        image, tissues = case["image"], case["tissues"][..., None]
        tumour = tissues == torch.arange(1, classes, dtype=tissues.dtype, device=tissues.device)
        layers = torch.cat([image, image.any(dim=-1, keepdim=True).to(image), tumour.to(image)], dim=-1)
        return cls(layers.float().movedim(-1, 0), image.shape[-1])

    @property
    def image(self) -> Tensor:
        """(sequences, X, Y, Z)"""
        return self.layers[: self.sequences]

    @property
    def brain(self) -> Tensor:
        """(X, Y, Z)"""
        return self.layers[self.sequences]

    @property
    def tumour(self) -> Tensor:
        """(classes - 1, X, Y, Z): the `Tissue` values from 1 on."""
        return self.layers[self.sequences + 1 :]

    @property
    def shape(self) -> np.ndarray:
        """X, Y and Z, in mm."""
        return np.array(self.layers.shape[1:])

    def tissues(self) -> Tensor:
        """The uint8 (X, Y, Z) tissue map: tumour where that is most of a voxel, and then its largest tissue."""
        return ((self.tumour.max(dim=0).indices + 1) * (self.tumour.sum(dim=0) > 0.5)).to(torch.uint8)


def beside(values: np.ndarray, volume: Tensor) -> Tensor:
    """`values` as float32 on the device of `volume`, without waiting for the work queued there."""
    return torch.from_numpy(values.astype(np.float32)).to(volume.device, non_blocking=True)


def spread(lattice: Tensor, shape: Any) -> Tensor:
    """(channels, i, j, k) values at evenly spaced points from corner to corner, as (channels, *shape) smooth maps."""
    return functional.interpolate(lattice[None], list(map(int, shape)), mode="trilinear", align_corners=True)[0]


def softened(maps: Tensor) -> Tensor:
    """The mean of each voxel's 3x3x3 neighbourhood in (channels, X, Y, Z) maps."""
    return functional.avg_pool3d(functional.pad(maps, 6 * [1]), 3, stride=1)


def halo(mask: Tensor) -> Tensor:
    """A weight that is 1 in an (X, Y, Z) mask and about 3 mm around it, and has faded to 0 some 5 mm further out."""
    coarse = softened(functional.avg_pool3d(functional.pad(mask[None], 6 * [2]), 4))
    return spread(4 * coarse, mask.shape)[0].clamp_(max=1).maximum(mask)
