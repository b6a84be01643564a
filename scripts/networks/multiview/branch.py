"""A 2D backbone applied to every slice of a volume."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

SLAB = 16
"""Slices that pass through the backbone together where a volume is taken in parts."""

GPU_SLAB = (64, 192)
"""On a GPU, slabs are padded to this many slices and to multiples of this side, since each new size costs planning."""


class Branch(nn.Module):
    """Volumes here are (B, sequences, H, W, D): the caller has moved the sliced axis last.

    Args:
        backbone: takes (N, channels, H, W) and gives a list of logits, the full-size output first.
        context: neighbouring slices on each side that join a slice as channels.
        stride: what the backbone's input size must be a multiple of.
    """

    def __init__(self, backbone: nn.Module, context: int, stride: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.context = context
        self.stride = stride

    def forward(self, volume: Tensor) -> Tensor:
        """(B, classes, H, W, D) probabilities."""
        logits = self.logits(self.padded(volume))[0]
        return logits[:, :, : volume.shape[2], : volume.shape[3]].float().softmax(dim=1)

    def padded(self, volume: Tensor) -> Tensor:
        """`volume` with empty context slices at both ends, and H and W grown to multiples of the stride."""
        height, width = volume.shape[2], volume.shape[3]
        return functional.pad(volume, [self.context, self.context, 0, -width % self.stride, 0, -height % self.stride])

    def logits(self, slab: Tensor) -> list[Tensor]:
        """Each stage's (B, classes, h, w, D - 2 context) logits for the slices of `slab` that have their context."""
        slices = self._with_context(slab).flatten(4).flatten(0, 1).contiguous().permute(0, 3, 1, 2)
        return [stage.unflatten(0, [slab.shape[0], -1]).permute(0, 2, 3, 4, 1) for stage in self.backbone(slices)]

    def checkpointed_logits(self, slab: Tensor) -> list[Tensor]:
        """`logits`, holding the activations of only a few slices at a time."""
        starts = range(0, slab.shape[4] - 2 * self.context, SLAB)
        parts = [slab[..., start : start + SLAB + 2 * self.context] for start in starts]
        logits = [checkpoint(self.logits, part, use_reentrant=False) for part in parts]
        return [torch.cat(stage, dim=4) for stage in zip(*logits, strict=True)]

    def fill_brain(self, probabilities: Tensor, volume: Tensor, brain: Tensor) -> None:
        """Write into (B, classes, H, W, D) `probabilities`, slab by slab, only around the (H, W, D) `brain`."""
        rows, columns = brain.amax(dim=1).cpu(), brain.amax(dim=0).cpu()
        # With the sequences last in memory and the slices next, a pixel and its context are one run of memory.
        volume = functional.pad(volume.movedim(1, -1), [0, 0, self.context, self.context]).contiguous()
        stacks = self._with_context(volume.movedim(-1, 1)).flatten(4)
        count, side = (GPU_SLAB[0], math.lcm(GPU_SLAB[1], self.stride)) if volume.is_cuda else (SLAB, self.stride)
        for start in range(0, brain.shape[2], count):
            depth = slice(start, start + count)
            if not rows[:, depth].any():
                continue
            across, along = _extent(rows[:, depth]), _extent(columns[:, depth])
            slab = stacks[:, depth, across, along].flatten(0, 1)
            length, height, width = slab.shape[:3]
            spare = -length % count if volume.is_cuda else 0
            slices = functional.pad(slab, [0, 0, 0, -width % side, 0, -height % side, 0, spare])
            logits = self.backbone(slices.contiguous().permute(0, 3, 1, 2))[0][:length, :, :height, :width]
            answers = logits.to(torch.float32, memory_format=torch.contiguous_format).softmax(dim=1)
            probabilities[:, :, across, along, depth] = answers.unflatten(0, (len(volume), -1)).movedim(1, -1)

    def _with_context(self, slab: Tensor) -> Tensor:
        """A (B, D - 2 context, H, W, 2 context + 1, sequences) view of `slab`."""
        return slab.unfold(4, 2 * self.context + 1, 1).permute(0, 4, 2, 3, 5, 1)


def _extent(filled: Tensor) -> slice:
    indices = filled.any(dim=1).nonzero()
    return slice(int(indices[0]), int(indices[-1]) + 1)
