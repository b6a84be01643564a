"""The optimisers. The schedule sets their learning rate before every step."""

from typing import Any

import torch
from torch import Tensor, nn

from ..networks.layers import to_channels_last

LEAST_MUON_WIDTH = 24


class MuonWithAdamW(torch.optim.AdamW):
    """PyTorch's Muon for the hidden layers' weights, seen as matrices, and AdamW for all else."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        super().__init__(network.parameters(), weight_decay=weight_decay, fused=True)
        layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d | nn.Linear)]
        self.hidden = [layer.weight for layer in layers if min(layer.weight.shape[:2]) >= LEAST_MUON_WIDTH]
        self.matrices = [_as_matrix(weight.detach()) for weight in self.hidden]
        # This scaling of Muon's steps lets both optimisers share one learning rate.
        self.muon = torch.optim.Muon(
            [{"params": self.matrices}], weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"
        )

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for weight, matrix in zip(self.hidden, self.matrices, strict=True):
            if weight.grad is not None:
                matrix.grad, weight.grad = weight.grad.movedim(1, -1).flatten(1), None
        self.muon.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self.muon.step()
        super().step(closure)

    def state_dict(self) -> dict[str, Any]:
        return {"adamw": super().state_dict(), "muon": self.muon.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict["adamw"])
        self.muon.load_state_dict(state_dict["muon"])


def build_optimizer(name: str, network: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    """The optimiser "muon", "adamw" or "adam" for `network`, whose weights are laid out channels last first."""
    to_channels_last(network)
    if name == "muon":
        return MuonWithAdamW(network, weight_decay)
    optimizer = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam}[name]
    return optimizer(network.parameters(), weight_decay=weight_decay, fused=True)


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, never a copy: Muon's steps must reach the layer."""
    return weight.movedim(1, -1).view(len(weight), -1)
