"""The encoder that the paper's FCN and UNet share (its Table 1), with its supplementary patches."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..layers import conv_norm


class InitialLayer(nn.Module):
    """A strided convolution beside a max-pool, joined by a 1x1 convolution, at half size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolve = conv_norm(2, inputs, outputs, 3, stride=2)
        self.pool = nn.MaxPool2d(5, stride=2, padding=2)
        self.join = conv_norm(2, outputs + inputs, outputs, 1)

    def forward(self, slices: Tensor) -> Tensor:
        return self.join(torch.cat([self.convolve(slices), self.pool(slices)], dim=1))


class Bottleneck(nn.Module):
    """A residual block of 1x1, 3x3 and 1x1 convolutions."""

    def __init__(self, inputs: int, inner: int, outputs: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            conv_norm(2, inputs, inner, 1), conv_norm(2, inner, inner, 3), conv_norm(2, inner, outputs, 1, relu=False)
        )
        self.shortcut = nn.Identity() if inputs == outputs else conv_norm(2, inputs, outputs, 1, relu=False)

    def forward(self, features: Tensor) -> Tensor:
        return self.residual(features).add_(self.shortcut(features)).relu_()


def five_patches(slices: Tensor) -> Tensor:
    """(N, C, H, W) to (N, 5 C, H/2, W/2): the corners and the centre of the central three quarters of each side."""
    height, width = slices.shape[2], slices.shape[3]
    patches = []
    for down, across in [(1, 1), (1, 3), (2, 2), (3, 1), (3, 3)]:
        top, left = down * height // 8, across * width // 8
        patches.append(slices[:, :, top : top + height // 2, left : left + width // 2])
    return torch.cat(patches, dim=1)


class Encoder(nn.Module):
    """(N, inputs, H, W) to one map for each stage: `widths[i]` channels at 1/2, 1/4, ... of the size."""

    def __init__(
        self, inputs: int, widths: Sequence[int], depths: Sequence[int], dropout: float, supplementary: bool
    ) -> None:
        super().__init__()
        self.widths = list(widths)
        inner = widths[0]
        arriving = [inner // 2, *widths[:-1]]
        self.entries = nn.ModuleList([InitialLayer(inputs, arriving[0])])
        for width in arriving[1:]:
            self.entries.append(nn.Sequential(conv_norm(2, width, width, 1), conv_norm(2, width, width, 3, stride=2)))
        self.supplement = conv_norm(2, 5 * inputs, inner // 2, 3, stride=2) if supplementary else None
        if supplementary:
            arriving[1] += inner // 2
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(Bottleneck(width if block else first, inner, width) for block in range(depth)), nn.Dropout(dropout)
            )
            for first, width, depth in zip(arriving, widths, depths, strict=True)
        )

    def forward(self, slices: Tensor) -> list[Tensor]:
        maps: list[Tensor] = []
        features = slices
        for entry, stage in zip(self.entries, self.stages):  # noqa: B905 (TorchScript's zip has no `strict`)
            features = entry(features)
            if self.supplement is not None:  # noqa: SIM102 (TorchScript resolves this test alone at compile time)
                if len(maps) == 1:
                    features = torch.cat([features, self.supplement(five_patches(slices))], dim=1)
            features = stage(features)
            maps.append(features)
        return maps
