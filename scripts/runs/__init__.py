"""RUN folders: reading the weights in one, and writing one during training."""

from .folder import RunFolder
from .weights import Weights, choose_architecture, open_weights

__all__ = ["RunFolder", "Weights", "choose_architecture", "open_weights"]
