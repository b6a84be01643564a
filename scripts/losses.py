"""The multi-view fusion loss (equations 4 to 8 of its paper) and the criteria that its terms use.

A criterion takes log-probabilities and target probabilities, both (B, classes, ...), and pools the whole batch.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from .brats import REGIONS
from .fusion import view_weights, weighted_average


def weighted_cross_entropy(log_probabilities: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy with the class weights of equation 6, which come from the prediction and carry no gradient."""
    voxels = target[:, 0].numel()
    predicted = _per_class(log_probabilities.detach().exp())
    # A class that is predicted nowhere counts as one voxel, so that its weight stays finite.
    weights = (voxels - predicted).clamp(min=0) / predicted.clamp(min=1)
    return -(weights * _per_class(target * log_probabilities)).sum() / voxels


def dice_cross_entropy(log_probabilities: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy plus one minus the mean soft Dice of the three regions."""
    tissues = range(target.shape[1])
    membership = torch.tensor([[tissue in region for tissue in tissues] for region in REGIONS.values()])
    membership = membership.to(target, non_blocking=True)
    predicted, true = membership @ log_probabilities.exp().flatten(2), membership @ target.flatten(2)
    dice = (2 * _per_class(predicted * true) + 1) / (_per_class(predicted) + _per_class(true) + 1)
    return 1 - dice.mean() - (target * log_probabilities).sum() / target[:, 0].numel()


CRITERIA = {"dice_ce": dice_cross_entropy, "weighted_ce": weighted_cross_entropy}


class FusionLoss(nn.Module):
    """Segmentation + alpha transition + beta decision, in float32, as the mean over the views.

    Args:
        criterion: one of `CRITERIA`.
        stage_decay: the weight of each supervised stage relative to the one before; 1 in the paper.
        alpha, beta: the weights of the transition and decision terms.
        views: the views' names, for the weights of their average.
        fuse: the network's fusion rule, which gives the transition term its target.
    """

    def __init__(
        self,
        criterion: str = "dice_ce",
        stage_decay: float = 0.5,
        alpha: float = 0.0,
        beta: float = 0.0,
        views: tuple[str, ...] = (),
        fuse: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.criterion = CRITERIA[criterion]
        self.stage_decay = stage_decay
        self.alpha = alpha
        self.beta = beta
        self.views = views
        self.fuse = fuse

    def forward(self, logits: list[list[Tensor]], targets: list[Tensor], fusing: bool = False) -> Tensor:
        """`logits[view][stage]` against `targets[view]`. If `fusing`, all views saw the same volumes."""
        loss = _mean([self.segmentation(stages, target) for stages, target in zip(logits, targets, strict=True)])
        if not fusing:
            return loss
        log_views = torch.stack([_log_probabilities(stages[0]) for stages in logits], dim=1)
        return loss + self.alpha * self.transition(log_views) + self.beta * self.decision(log_views, targets[0])

    def segmentation(self, stages: list[Tensor], target: Tensor) -> Tensor:
        """Equation 5. A stage smaller than `target` is held against the target at its own size."""
        losses = []
        for index, logits in enumerate(stages):
            size = logits.shape[2:]
            resized = target if size == target.shape[2:] else functional.interpolate(target, size, mode="nearest-exact")
            losses.append(self.stage_decay**index * self.criterion(_log_probabilities(logits), resized))
        return torch.stack(losses).sum()

    def transition(self, log_views: Tensor) -> Tensor:
        """Equation 7: each of the (B, views, classes, ...) moves towards the fused result, which stands still."""
        assert self.fuse is not None
        fused = self.fuse(log_views.detach().exp())
        return _mean([self.criterion(view, fused) for view in log_views.unbind(1)])

    def decision(self, log_views: Tensor, target: Tensor) -> Tensor:
        """Equation 8, always on the weighted average, since a vote has no gradient."""
        fused = weighted_average(log_views.exp(), view_weights(self.views))
        return self.criterion(fused.clamp(min=1e-30).log(), target)


def _log_probabilities(logits: Tensor) -> Tensor:
    precise = torch.promote_types(logits.dtype, torch.float32)
    return logits.to(precise, memory_format=torch.contiguous_format).log_softmax(dim=1)


def _per_class(values: Tensor) -> Tensor:
    return values.flatten(2).sum(dim=2).sum(dim=0)


def _mean(losses: list[Tensor]) -> Tensor:
    return torch.stack(losses).mean()
