"""A case onto the network's grid and back, as dictionary transforms, and the augmentation of training crops."""

from .augmentation import Augmentation
from .clean_up import CleanUpd
from .exams import LoadExamd
from .labelling import ChooseTissuesd, MeasureVolumesd, ToInputGridd, UndividedCored
from .loading import LoadCased, ToNetworkGridd

__all__ = [
    "Augmentation",
    "ChooseTissuesd",
    "CleanUpd",
    "LoadCased",
    "LoadExamd",
    "MeasureVolumesd",
    "ToInputGridd",
    "ToNetworkGridd",
    "UndividedCored",
]
