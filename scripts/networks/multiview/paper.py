"""The paper's two backbones. Each takes (N, inputs, H, W) and gives full-size logits: the output, then each stage's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layers import conv_norm
from .encoder import Encoder


class LogitLayers(nn.Module):
    """A logit head on every stage, resized bilinearly, and the output: one more logit layer over all of them."""

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Conv2d(width, classes, 1) for width in widths)
        self.output = nn.Conv2d(len(widths) * classes, classes, 1)

    def forward(self, maps: list[Tensor], size: list[int]) -> list[Tensor]:
        logits = []
        for index, head in enumerate(self.heads):
            logits.append(functional.interpolate(head(maps[index]), size, mode="bilinear"))
        logits.insert(0, self.output(torch.cat(logits, dim=1)))
        return logits


class FCN(nn.Module):
    """Logits straight from the encoder's stages."""

    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.logits = LogitLayers(encoder.widths, classes)

    def forward(self, slices: Tensor) -> list[Tensor]:
        return self.logits(self.encoder(slices), list(slices.shape[2:]))


class UNet(nn.Module):
    """Logits from the deepest map and from each step of a transposed-convolution decoder, up to full size."""

    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        widths = encoder.widths
        skips = widths[-2::-1]
        decoded = [widths[-1], *(2 * skip for skip in skips), widths[0] // 2]
        self.upconvs = nn.ModuleList(
            conv_norm(2, arriving, leaving, 2, stride=2, transposed=True)
            for arriving, leaving in zip(decoded[:-1], [*skips, decoded[-1]], strict=True)
        )
        self.logits = LogitLayers(decoded[::-1], classes)

    def forward(self, slices: Tensor) -> list[Tensor]:
        skips = self.encoder(slices)
        maps = [skips.pop()]
        for upconv in self.upconvs:
            features = upconv(maps[0])
            maps.insert(0, torch.cat([features, skips.pop()], dim=1) if len(skips) > 0 else features)
        return self.logits(maps, list(slices.shape[2:]))
