"""From features to class logits."""

import torch
from torch import Tensor, nn

from ...brats import Tissue
from .decoder import crop_like

BACKGROUND_LOGIT = 4.0  # About 95 % background, which training would otherwise spend its first steps on learning.
VOXEL_WIDTH = 8


def classifier(inputs: int, classes: int) -> nn.Conv3d:
    """A 1x1x1 convolution to logits, which starts out expecting background."""
    layer = nn.Conv3d(inputs, classes, kernel_size=1)
    layer.bias = nn.Parameter(BACKGROUND_LOGIT * (torch.arange(classes) == Tissue.BACKGROUND))
    return layer


class VoxelHead(nn.Module):
    """The last doubling. It is narrow, for speed, and sees each voxel's own intensities, to resolve thin rims."""

    def __init__(self, width: int, sequences: int, classes: int) -> None:
        super().__init__()
        self.upsample = nn.ConvTranspose3d(width, VOXEL_WIDTH, kernel_size=2, stride=2, bias=False)
        self.intensities = nn.Conv3d(sequences, VOXEL_WIDTH, kernel_size=1)
        self.classify = classifier(VOXEL_WIDTH, classes)

    def forward(self, features: Tensor, image: Tensor) -> Tensor:
        """(B, classes, X, Y, Z) logits from a (B, sequences, X, Y, Z) `image` and its `features` at 1/2 scale."""
        return self.classify((crop_like(self.upsample(features), image) + self.intensities(image)).relu_())
