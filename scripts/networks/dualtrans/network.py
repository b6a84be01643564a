"""The whole network."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...brats import SEQUENCES
from ..contract import SegmentationNetwork
from . import swin
from .cnn import CnnPath
from .decoder import Decoder
from .heads import VoxelHead, coarse_head
from .settings import ATTENTIONS, POSITIONS, SIZES, check_choice


class DualTrans(SegmentationNetwork):
    """A CNN path and a Swin path that join at 1/32 scale, and a decoder with skips from the CNN path.

    Args:
        sequences: the input's channels, in order.
        classes: the output's channels.
        window: the size in voxels of the sliding window for inference.
        size: "paper" has 48 to 768 channels, "compact" half as many.
        attention: "planes" averages 8 x 8 windows in the three views; "cubes" has windows of 4 x 4 x 4.
        position: "query_value" (equation 7), "query" (equation 6), "bias" (equation 5) or "none".
        swin_path: False leaves the CNN path alone.
        checkpointing: recompute the Swin blocks in the backward pass, to train in less memory.
    """

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        classes: int = 4,
        window: Sequence[int] = (128, 128, 128),
        size: str = "compact",
        attention: str = "planes",
        position: str = "query_value",
        swin_path: bool = True,
        checkpointing: bool = False,
    ) -> None:
        super().__init__(sequences, classes, window)
        check_choice("size", size, SIZES)
        check_choice("attention", attention, ATTENTIONS)
        check_choice("position", position, POSITIONS)
        inputs, widths = len(sequences), SIZES[size].widths

        self.cnn = CnnPath(inputs, widths)
        self.swin = (
            swin.swin_path(inputs, SIZES[size], ATTENTIONS[attention], position, checkpointing) if swin_path else None
        )
        self.decoder = Decoder(widths[-1] * (2 if swin_path else 1), widths)
        self.head = VoxelHead(widths[0], inputs, classes)
        self.half_head = coarse_head(widths[0], classes)
        self.quarter_head = coarse_head(widths[1], classes)

    def forward(self, x: Tensor) -> Tensor:
        """Turn (B, sequences, X, Y, Z) into (B, classes, X, Y, Z) probabilities, in float32 or better."""
        bottleneck, skips = self.encode(x)
        features = self.decoder(bottleneck, skips)
        logits = self.head(features[0], x)
        return logits.softmax(dim=1, dtype=torch.promote_types(logits.dtype, torch.float32))

    def logits(self, x: Tensor) -> list[Tensor]:
        """For training: (B, classes, X, Y, Z) logits, then coarser ones at 1/2 and 1/4 of that size, rounded up."""
        bottleneck, skips = self.encode(x)
        features = self.decoder(bottleneck, skips)
        return [self.head(features[0], x), self.half_head(features[0]), self.quarter_head(features[1])]

    def encode(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Both paths' features at 1/32 scale, side by side, and the CNN path's from 1/2 to 1/16."""
        skips = self.cnn(x)
        bottleneck = skips.pop()
        if self.swin is not None:
            bottleneck = torch.cat([bottleneck, self.swin(x)], dim=1)
        return bottleneck, skips
