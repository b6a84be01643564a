"""From features to class logits."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from ...brats import Tissue
from .patches import PATCH_VOXELS, FromPatches, ToPatches, patch_expansion

BACKGROUND_LOGIT = 4.0  # About 95 % background, which training would otherwise spend its first steps on learning.
VOXEL_WIDTH = 8


def _background_prior(classes: int) -> nn.Parameter:
    return nn.Parameter(BACKGROUND_LOGIT * (torch.arange(classes) == Tissue.BACKGROUND))


def coarse_head(width: int, classes: int) -> nn.Conv3d:
    """(B, width, X, Y, Z) features to logits of the same size, for deep supervision."""
    layer = nn.Conv3d(width, classes, kernel_size=1)
    layer.bias = _background_prior(classes)
    return layer


class VoxelLinear(nn.Linear):
    """A linear layer on each voxel of (..., 8 * C) patches, as one wide product: narrow ones are slow."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.voxels = PATCH_VOXELS

    def forward(self, patches: Tensor) -> Tensor:
        each_voxel = torch.eye(self.voxels, dtype=self.weight.dtype, device=self.weight.device)
        return linear(patches, torch.kron(each_voxel, self.weight), self.bias.repeat(self.voxels))


class VoxelHead(nn.Module):
    """The last doubling. It is narrow, for speed, and sees each voxel's own intensities, to resolve thin rims."""

    def __init__(self, width: int, sequences: int, classes: int) -> None:
        super().__init__()
        self.to_patches, self.from_patches = ToPatches(), FromPatches()
        self.expand = patch_expansion(width, VOXEL_WIDTH)
        self.intensities = VoxelLinear(sequences, VOXEL_WIDTH)
        self.classify = VoxelLinear(VOXEL_WIDTH, classes)
        self.classify.bias = _background_prior(classes)

    def forward(self, features: Tensor, image: Tensor) -> Tensor:
        """(B, classes, X, Y, Z) logits from a (B, sequences, X, Y, Z) `image` and its `features` at 1/2 scale."""
        hidden = self.expand(features.movedim(1, -1)) + self.intensities(self.to_patches(image.movedim(1, -1)))
        return self.from_patches(self.classify(hidden.relu_()), image.shape[2:]).movedim(-1, 1)
