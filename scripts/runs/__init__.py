"""RUN folders: reading the weights in one, and writing one during training."""

from .dropout import dispensable_sequences
from .ensembles import Model, open_model
from .folder import RunFolder
from .weights import Weights, choose_architecture, open_weights

__all__ = [
    "Model",
    "RunFolder",
    "Weights",
    "choose_architecture",
    "dispensable_sequences",
    "open_model",
    "open_weights",
]
