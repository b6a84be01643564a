"""The networks, all under the contract of `SegmentationNetwork`."""

from collections.abc import Mapping
from typing import Any

import torch

from .contract import SegmentationNetwork
from .dualtrans import DualTrans
from .multiview import MultiViewNetwork

__all__ = ["DualTrans", "MultiViewNetwork", "SegmentationNetwork", "build_network"]

NETWORKS = {"multiview": MultiViewNetwork, "dualtrans": DualTrans}


def build_network(architecture: Mapping[str, Any], checkpointing: bool = False, seed: int = 0) -> SegmentationNetwork:
    """The untrained float32 network that `architecture` names under "model" and describes with its other keys."""
    settings = dict(architecture)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return NETWORKS[settings.pop("model")](**settings, checkpointing=checkpointing)
