"""The two rules that fuse the views' probabilities into one decision."""

from collections.abc import Sequence

import torch
from torch import Tensor


def view_weights(views: Sequence[str]) -> list[float]:
    """The paper's weights: 0.4 for axial and 0.3 for the others among three views, and equal weights among fewer."""
    if len(views) == 3:
        return [0.4 if view == "axial" else 0.3 for view in views]
    return [1 / len(views)] * len(views)


def weighted_average(views: Tensor, weights: list[float]) -> Tensor:
    """Equation 3 before its argmax: (B, views, classes, ...) probabilities to (B, classes, ...)."""
    average = views[:, 0] * weights[0]
    for index in range(1, len(weights)):
        average.add_(views[:, index], alpha=weights[index])
    return average


def vote(views: Tensor, reference: int) -> Tensor:
    """Equations 1 and 2: (B, views, classes, ...) probabilities to a one-hot (B, classes, ...).

    A class that at least two views choose wins; elsewhere the view with index `reference` decides.
    """
    choices = views.max(dim=2, keepdim=True)[1]
    ballots = torch.zeros_like(views).scatter_(2, choices, 1.0)
    majority = ballots.sum(dim=1) > 1
    return torch.where(majority.any(dim=1, keepdim=True), majority.to(views.dtype), ballots[:, reference])
