"""The networks, all under the contract of `SegmentationNetwork`."""

from collections.abc import Mapping
from typing import Any

import torch

from .contract import SegmentationNetwork
from .dualtrans import DualTrans
from .ensemble import Ensemble
from .multiview import MultiViewNetwork
from .segresnet import SegResNet

__all__ = ["DualTrans", "Ensemble", "MultiViewNetwork", "SegResNet", "SegmentationNetwork", "build_network"]

NETWORKS = {"multiview": MultiViewNetwork, "dualtrans": DualTrans, "segresnet": SegResNet}


def build_network(architecture: Mapping[str, Any], checkpointing: bool = False, seed: int = 0) -> SegmentationNetwork:
    """The untrained float32 network that `architecture` names under "model" and describes with its other keys."""
    if "members" in architecture:
        return Ensemble([build_network(member) for member in architecture["members"]])
    settings = dict(architecture)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return NETWORKS[settings.pop("model")](**settings, checkpointing=checkpointing)
