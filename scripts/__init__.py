"""Glioma segmentation in four-sequence MRI. For research, not for diagnosis."""

from .api import demo, evaluate, segment, train
from .errors import CasesFailedError, GliofuseError
from .version import VERSION as __version__

__all__ = ["CasesFailedError", "GliofuseError", "__version__", "demo", "evaluate", "segment", "train"]
