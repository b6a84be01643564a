"""Trading time for memory in training."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class Checkpointed(nn.Module):
    """Runs `block`; if `enabled`, drops its activations and recomputes them in the backward pass. Eager only."""

    def __init__(self, block: nn.Module, enabled: bool) -> None:
        super().__init__()
        self.block = block
        self.enabled = enabled

    def forward(self, x: Tensor) -> Tensor:
        if not torch.jit.is_scripting() and self.enabled and torch.is_grad_enabled():
            return self._recomputed(x)
        return self.block(x)

    @torch.jit.unused
    def _recomputed(self, x: Tensor) -> Tensor:
        return checkpoint(self.block, x, use_reentrant=False)
