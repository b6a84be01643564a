"""Glioma segmentation in four-sequence MRI. For research, not for diagnosis."""

from .api import demo, evaluate, export, release, segment, studies, train, validate
from .errors import CasesFailedError, GliofuseError
from .version import VERSION as __version__

__all__ = [
    "CasesFailedError",
    "GliofuseError",
    "__version__",
    "demo",
    "evaluate",
    "export",
    "release",
    "segment",
    "studies",
    "train",
    "validate",
]
