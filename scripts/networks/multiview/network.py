"""The multi-view network: 2D branches along anatomical views, and the fusion of what they see."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...brats import FRAME, SEQUENCES, VIEW_AXES
from ...fusion import view_weights, vote, weighted_average
from ..contract import SegmentationNetwork
from .branch import Branch
from .encoder import Encoder
from .lean import LeanUNet
from .paper import FCN, UNet

PAPER_BACKBONES = {"fcn": FCN, "unet": UNet}


class MultiViewNetwork(SegmentationNetwork):
    """Segments the slices of each view and fuses the views. The settings reference explains the arguments."""

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        classes: int = 4,
        backbone: str = "lean",
        widths: Sequence[int] = (32, 64, 96, 128),
        depths: Sequence[int] = (1, 1, 1, 2),
        dropout: float = 0.0,
        views: Sequence[str] = tuple(VIEW_AXES),
        shared_weights: bool = True,
        context_slices: int = 1,
        supplementary: bool = False,
        fusion: str = "average",
        reference_view: str = "axial",
        checkpointing: bool = False,
    ) -> None:
        super().__init__(sequences, classes, window=(-1, -1, -1))
        self.view_names = list(views)
        self.axes = [VIEW_AXES[view] + 2 for view in views]
        self.weights = view_weights(views)
        self.voting = fusion == "vote"
        self.reference = self.view_names.index(reference_view) if self.voting else 0
        self.shared_weights = shared_weights
        self.frame = list(FRAME) if supplementary else [0, 0, 0]
        self.checkpointing = checkpointing

        def make_backbone() -> nn.Module:
            inputs = len(sequences) * (2 * context_slices + 1)
            if backbone == "lean":
                return LeanUNet(inputs, classes, widths, depths, float(dropout))
            return PAPER_BACKBONES[backbone](Encoder(inputs, widths, depths, float(dropout), supplementary), classes)

        self.branches = nn.ModuleList(
            Branch(make_backbone(), context_slices, stride=2 ** len(widths))
            for _ in range(1 if shared_weights else len(views))
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.fuse(self.views(image))

    def views(self, image: Tensor) -> Tensor:
        """(B, sequences, X, Y, Z) to each view's probabilities, (B, views, classes, X, Y, Z)."""
        margins: list[int] = []
        for axis in [2, 1, 0]:
            spare = max(self.frame[axis] - image.shape[axis + 2], 0)
            margins += [spare // 2, spare - spare // 2]
        framed = functional.pad(image, margins)

        views = []
        for index, branch in enumerate(self.branches):
            for view, axis in enumerate(self.axes):
                if self.shared_weights or view == index:
                    views.append(branch(framed.movedim(axis, -1)).movedim(-1, axis))
        return functional.pad(torch.stack(views, dim=1), [-margin for margin in margins])

    def fuse(self, views: Tensor) -> Tensor:
        """(B, views, classes, ...) to (B, classes, ...)."""
        return vote(views, self.reference) if self.voting else weighted_average(views, self.weights)

    def brain_views(self, image: Tensor) -> Tensor:
        """`views`, computed only on slabs cropped to the brain, which fills about half of its box. Eager only."""
        if any(self.frame):
            return self.views(image)
        brain = image.abs().sum(dim=(0, 1)).bool().view(torch.uint8)
        views = image.new_zeros(len(image), len(self.axes), self.classes, *brain.shape, dtype=torch.float32)
        views[:, :, 0] = 1
        for view, axis in enumerate(self.axes):
            self.branch(view).fill_brain(
                views[:, view].movedim(axis, -1), image.movedim(axis, -1), brain.movedim(axis - 2, -1)
            )
        return views

    def view_logits(self, image: Tensor) -> list[list[Tensor]]:
        """For training on volumes: each view's logits of every stage, (B, classes, x, y, z), the output first."""
        logits = []
        for view, axis in enumerate(self.axes):
            branch = self.branch(view)
            stages = branch.checkpointed_logits if self.checkpointing else branch.logits
            logits.append([stage.movedim(-1, axis) for stage in stages(branch.padded(image.movedim(axis, -1)))])
        return logits

    def branch(self, view: int) -> Branch:
        """The branch that serves the view with this index."""
        return self.branches[0 if self.shared_weights else view]  # type: ignore[return-value]
