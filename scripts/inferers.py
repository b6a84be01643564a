"""Running any network on a whole case: its windows, flips, and a copy tuned for speed."""

import copy
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, cast

import torch
from monai.inferers import SlidingWindowInfererAdapt
from torch import Tensor

from .brats import VIEW_AXES
from .devices import choose_dtype
from .networks.layers import fold_norms, to_channels_last


class TunedInferer(SlidingWindowInfererAdapt):
    """A sliding window of the network's own size, with Gaussian blending, stitched on the CPU if the GPU is short.

    It runs a copy of the network with its norms folded, channels last and in `precision`, and rebuilds that copy
    when the weights change.

    Args:
        flips: the planes in which the case is also mirrored. All their combinations are averaged.
    """

    def __init__(self, precision: str = "auto", overlap: float = 0.25, flips: Sequence[str] = ()) -> None:
        super().__init__(roi_size=-1, overlap=overlap, mode="gaussian")
        self.precision = precision
        axes = [VIEW_AXES[plane] + 2 for plane in flips]
        self.mirrorings = [chosen for count in range(1, len(axes) + 1) for chosen in combinations(axes, count)]
        self._tuned_for: tuple | None = None

    def __call__(self, inputs: Tensor, network: Any, *args: Any, **kwargs: Any) -> Tensor:
        """(B, sequences, X, Y, Z) to float32 (B, classes, X, Y, Z) probabilities."""
        return self.with_views(inputs, network)[0]

    @torch.no_grad()
    def with_views(self, inputs: Tensor, network: Any) -> tuple[Tensor, Tensor | None]:
        """The probabilities and, if the network has views, theirs: (B, views, classes, X, Y, Z)."""
        tuned = self._tuned_copy(network)
        if not hasattr(tuned, "members"):
            return self._answer(inputs, tuned)
        total = sum(self._answer(inputs, member)[0].to(inputs.device) for member in tuned.members)
        return total / len(tuned.members), None  # type: ignore[return-value]

    def _answer(self, inputs: Tensor, network: Any) -> tuple[Tensor, Tensor | None]:
        if not hasattr(network, "views"):
            return self._mirrored(inputs, network, network.window), None
        views = self._mirrored(inputs, lambda window: network.brain_views(window).flatten(1, 2), network.window)
        views = views.unflatten(1, (-1, network.classes))
        return network.fuse(views), views

    def _mirrored(self, inputs: Tensor, predict: Callable[[Tensor], Tensor], window: list[int]) -> Tensor:
        total = self._windowed(inputs, predict, window)
        for axes in self.mirrorings:
            total += self._windowed(inputs.flip(axes), predict, window).flip(axes).to(total.device)
        return total.div_(1 + len(self.mirrorings)) if self.mirrorings else total

    def _windowed(self, inputs: Tensor, predict: Callable[[Tensor], Tensor], window: list[int]) -> Tensor:
        sizes = inputs.shape[2:]
        self.roi_size = [size if limit < 0 else min(limit, size) for limit, size in zip(window, sizes, strict=True)]

        def predicted(part: Tensor) -> Tensor:
            return predict(part.to(self._dtype, memory_format=torch.channels_last_3d)).float()

        if self.roi_size == list(sizes):
            return predicted(inputs)  # Stitching a single window would only copy every probability twice.
        # MONAI stitches in the input's format, and cached cases are float16.
        return cast(Tensor, super().__call__(inputs.float(), predicted))

    def _tuned_copy(self, network: torch.nn.Module) -> Any:
        tensors = list(network.state_dict().values())
        state = (network, [(tensor.data_ptr(), tensor._version) for tensor in tensors])
        if state != self._tuned_for:
            self._dtype = choose_dtype(self.precision, tensors[0].device)
            self._tuned = copy.deepcopy(network).eval().requires_grad_(False)
            fold_norms(self._tuned)
            to_channels_last(self._tuned.to(self._dtype))
            self._tuned_for = state
        return self._tuned
