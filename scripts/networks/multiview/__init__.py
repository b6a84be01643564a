"""The multi-view fusion network and its 2D backbones."""

from .network import MultiViewNetwork

__all__ = ["MultiViewNetwork"]
