"""From files to the network's input."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform

from ..brats import DEFAULT_SCHEME, SEQUENCES
from ..cases import Case, MayLack, case_of, read_scan, read_truth
from ..label_survey import label_facts
from .placement import Placement


class LoadCased(Transform):
    """Reads a case: adds `scan`, `missing`, `warnings` and, if `labelled`, the tissue map `label` and `label_facts`.

    An item names its case as `{"case": Case}`, or as MONAI Label does, by the paths `{"image": ..., "label": ...}`.
    There a request may add `channels`, the order in its 4D file.
    """

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        labelled: bool = False,
        channels: Sequence[str] | None = None,
        label_scheme: str | None = None,
        may_lack: MayLack = None,
    ) -> None:
        self.sequences = tuple(sequences)
        self.labelled = labelled
        self.channels = channels
        self.label_scheme = label_scheme
        self.may_lack = may_lack

    def case(self, item: Mapping[str, Any]) -> Case:
        """The case that `item` names."""
        if "case" in item:
            return item["case"]
        label = Path(item["label"]) if self.labelled else None
        channels = item.get("channels") or self.channels
        # A viewer saves its labels in the values that our metadata gave it.
        scheme = self.label_scheme or DEFAULT_SCHEME
        return case_of(Path(item["image"]), label, self.sequences, channels, scheme, self.may_lack)

    def missing(self, case: Case) -> list[str]:
        """The sequences that `case` lacks, and may."""
        return [sequence for sequence in self.may_lack or () if sequence not in case.images]

    def to_read(self, case: Case) -> list[str]:
        """All sequences but the `missing`."""
        return [sequence for sequence in self.sequences if sequence not in self.missing(case)]

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        case = self.case(data)
        scan = read_scan(case, self.to_read(case))
        warnings = [without_folders(note, case) for note in scan.notes]
        loaded = {**data, "case": case, "scan": scan, "missing": self.missing(case), "warnings": warnings}
        if self.labelled:
            truth = read_truth(case, scan.grid)
            loaded |= {"label": truth.tissues, "label_facts": label_facts(truth)}
        return loaded


class ToNetworkGridd(Transform):
    """Turns `scan` into `image`, (sequences, X, Y, Z) in RAS at 1 mm and z-scored in the brain, and its `placement`.

    A missing sequence is a channel of zeros, as sequence dropout makes it in training.
    """

    def __init__(self, sequences: Sequence[str] = SEQUENCES) -> None:
        self.sequences = tuple(sequences)

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        placed = dict(data)
        scan = placed.pop("scan")
        placement = Placement(scan.grid, scan.box)
        channels = [
            placement.image_to_network(z_scored(scan.images[sequence]))
            if sequence in scan.images
            else torch.zeros(placement.shape)
            for sequence in self.sequences
        ]
        return {**placed, "image": torch.stack(channels), "placement": placement}


def without_folders(note: str, case: Case) -> str:
    """Warnings go into tables and reports, which are passed on, and folders may be named after people."""
    for source in case.images.values():
        note = note.replace(str(source), source.title) if source.title else note
    for path in case.files:
        note = note.replace(str(path), path.name)
    return note


def z_scored(volume: np.ndarray) -> np.ndarray:
    """`volume` with mean 0 and standard deviation 1 over its non-zero voxels; the others stay 0."""
    voxels = volume.ravel(order="K")
    brain = voxels[voxels != 0]
    mean, spread = np.float32(brain.mean(dtype=np.float64)), np.float32(brain.std(dtype=np.float64))
    result = volume - mean
    result /= spread
    result *= volume != 0
    return result
