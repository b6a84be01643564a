"""DualTrans: a CNN path and a Swin path side by side, joined at the bottleneck of a U-shaped network."""

from .network import DualTrans

__all__ = ["DualTrans"]
