"""The network of the model zoo's `brats_mri_segmentation`, as a peer that trains in our pipeline."""

from collections.abc import Sequence

import torch
from monai.networks import nets
from torch import Tensor
from torch.nn import functional

from ..brats import SEQUENCES
from .contract import SegmentationNetwork


class SegResNet(SegmentationNetwork):
    """MONAI's SegResNet at the zoo's sizes, giving our classes instead of the zoo's three regions.

    Args:
        tile_size: the sliding window. Group normalisation takes its statistics from whatever it is shown, so this
            should be the size of the training crops.
        checkpointing: has no effect on this network.
    """

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        classes: int = 4,
        tile_size: Sequence[int] = (64, 64, 64),
        checkpointing: bool = False,
    ) -> None:
        super().__init__(sequences, classes, tile_size)
        blocks_down = (1, 2, 2, 4)
        self.stride = 2 ** (len(blocks_down) - 1)
        self.body = nets.SegResNet(
            init_filters=16,
            in_channels=len(sequences),
            out_channels=classes,
            blocks_down=blocks_down,
            blocks_up=(1, 1, 1),
        )

    def forward(self, image: Tensor) -> Tensor:
        logits = self.logits(image)[0]
        return logits.softmax(dim=1, dtype=torch.promote_types(logits.dtype, torch.float32))

    def logits(self, image: Tensor) -> list[Tensor]:
        """For training: the (B, classes, X, Y, Z) logits of its one supervised stage."""
        x, y, z = image.shape[2], image.shape[3], image.shape[4]
        padded = functional.pad(image, [0, -z % self.stride, 0, -y % self.stride, 0, -x % self.stride])
        return [self.body(padded)[:, :, :x, :y, :z]]
