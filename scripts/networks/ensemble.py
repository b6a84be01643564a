"""Several networks as one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .contract import SegmentationNetwork


class Ensemble(SegmentationNetwork):
    """The mean of its members' probabilities. They share sequences and classes; in inference each keeps its window."""

    def __init__(self, members: Sequence[SegmentationNetwork]) -> None:
        super().__init__(members[0].sequences, members[0].classes, window=(-1, -1, -1))
        self.members = nn.ModuleList(members)

    def forward(self, image: Tensor) -> Tensor:
        return torch.stack([member(image) for member in self.members]).mean(dim=0)
