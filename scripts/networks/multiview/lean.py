"""Our own backbone: a narrow residual UNet that spends its work on 3x3 convolutions, which processors run best."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from ..layers import conv_norm

BACKGROUND_LOGIT = 3.0
"""Most of a brain is healthy; starting from that belief saves the first few hundred steps."""


class Residual(nn.Module):
    """Two 3x3 convolutions, added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = conv_norm(2, width, width, 3)
        self.second = conv_norm(2, width, width, 3, relu=False)

    def forward(self, features: Tensor) -> Tensor:
        return self.second(self.first(features)).add_(features).relu_()


class Rise(nn.Module):
    """Narrows a deep map, doubles its size and blends it into the map of the stage above."""

    def __init__(self, deep: int, width: int) -> None:
        super().__init__()
        self.narrow = conv_norm(2, deep, width, 1, relu=False)
        self.blend = conv_norm(2, width, width, 3)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        return self.blend(functional.interpolate(self.narrow(deep), scale_factor=2.0).add_(skip))


class LeanUNet(nn.Module):
    """(N, inputs, H, W) to logits: the output at full size and, in training, the coarser stages' at their own sizes.

    Nothing runs at full size: the head predicts the four pixels of each half-size position.
    """

    def __init__(self, inputs: int, classes: int, widths: Sequence[int], depths: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(
                conv_norm(2, arriving, width, 3 if index else 4, stride=2),
                *(Residual(width) for _ in range(depth)),
                nn.Dropout2d(dropout),
            )
            for index, ((arriving, width), depth) in enumerate(zip(pairwise([inputs, *widths]), depths, strict=True))
        )
        self.rises = nn.ModuleList(Rise(deep, width) for deep, width in pairwise(widths[::-1]))
        self.stage_heads = nn.ModuleList(_head(width, classes, pixels=1) for width in widths[:0:-1])
        self.head = nn.Sequential(_head(widths[0], classes, pixels=4), nn.PixelShuffle(2))

    def forward(self, slices: Tensor) -> list[Tensor]:
        skips = []
        features = slices
        for stage in self.stages:
            features = stage(features)
            skips.append(features)
        skips.pop()

        logits: list[Tensor] = []
        for rise, stage_head in zip(self.rises, self.stage_heads):  # noqa: B905 (TorchScript's zip has no `strict`)
            if self.training:
                logits.insert(0, stage_head(features))
            features = rise(features, skips.pop())
        logits.insert(0, self.head(features))
        return logits


def _head(width: int, classes: int, pixels: int) -> nn.Conv2d:
    head = nn.Conv2d(width, classes * pixels, 3 if pixels > 1 else 1, padding="same")
    assert head.bias is not None
    nn.init.constant_(head.bias[:pixels], BACKGROUND_LOGIT)
    return head
