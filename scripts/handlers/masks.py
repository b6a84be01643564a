"""Saving what inference finds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..cases import Case, write_map, write_mask
from ..clinical import encode_seg, require_seg_writer
from ..datasets import Item
from ..enhancement import shows_enhancement
from ..errors import GliofuseError
from ..ledger import ALIGNED, SEG, Ledger
from ..messages import say
from ..results import REPORT, Entry, write_volumes
from ..runs import Model
from ..transforms.labelling import uncertainty
from ..version import VERSION
from .entries import EntryCollector


class SaveMasks(EntryCollector):
    """Writes each case's mask, the other files asked for and, for DICOM, a SEG; then volumes.csv and the report.

    Args:
        method: the settings, beside the weights and the scheme, on which a mask depends.
    """

    tables = ("volumes.csv",)

    def __init__(
        self,
        output_dir: str,
        weights: Model,
        scheme: str,
        method: Mapping[str, Any],
        overwrite: bool = False,
        save_probabilities: bool = False,
        save_uncertainty: bool = False,
        save_aligned: bool = False,
        save_dicom_seg: bool = True,
    ) -> None:
        super().__init__(output_dir, weights)
        if save_uncertainty and len(weights.architecture.get("views", ())) < 2:
            raise GliofuseError(
                f"Uncertainty is the disagreement between views, and {weights.label} has fewer than two. "
                "Ask for the probabilities instead, or use a multi-view model."
            )
        self.scheme = scheme
        self.kinds = ["mask", *["probabilities"] * save_probabilities, *["uncertainty"] * save_uncertainty]
        self.kinds += [
            kind for kind, name in ALIGNED.items() if save_aligned and name in weights.architecture["sequences"]
        ]
        self.save_dicom_seg = save_dicom_seg
        method = {"weights": weights.digest, **weights.architecture, "output_scheme": scheme, **method}
        self.ledger = Ledger(self.folder, {**method, "version": VERSION}, overwrite)

    def look_up(self, item: Item) -> Item:
        """For `CaseLoader`: a finished item if the case's files are current, and else `item`."""
        kinds = self._kinds_of(item["case"])
        if SEG in kinds:
            require_seg_writer(item["case"].reference)
        entry = self.ledger.look_up(item["case"], kinds)
        return {"id": item["id"], "entry": {**entry, "kept": True}} if entry else item

    def prepare(self) -> None:
        self.ledger.require_one_method()
        # These would be out of date if this batch were interrupted.
        for name in (*self.tables, REPORT):
            (self.folder / name).unlink(missing_ok=True)

    def entry(self, item: Item) -> Entry:
        placement, case_id = item["placement"], item["id"]
        kinds = self._kinds_of(item["case"])
        if SEG in kinds:
            try:
                content = encode_seg(item["case"].reference, item["pred"], shows_enhancement(item["missing"]))
            except GliofuseError as error:
                return {"case": case_id, "failure": str(error)}
            self.ledger.write_seg(case_id, content)
        for kind in ALIGNED.keys() & kinds:
            aligned = item["aligned"][ALIGNED[kind]]
            write_map(self.ledger.path(case_id, kind), aligned.voxels, aligned.grid)
        if "probabilities" in self.kinds:
            maps = [placement.map_to_file(each.cpu(), float(not i)) for i, each in enumerate(item["probabilities"])]
            write_map(self.ledger.path(case_id, "probabilities"), np.stack([m.T for m in maps]).T, placement.grid)
        if "uncertainty" in self.kinds:
            doubt = placement.map_to_file(uncertainty(item["views"]).cpu())
            write_map(self.ledger.path(case_id, "uncertainty"), doubt, placement.grid)
        write_mask(self.ledger.path(case_id), item["pred"], placement.grid, self.scheme)
        entry = super().entry(item)
        self.ledger.complete(case_id, kinds, entry)
        return entry

    def write(self, entries: list[Entry]) -> None:
        earlier, outdated = self.ledger.others({entry["case"] for entry in entries})
        if outdated:
            say(f"Warning: the tables leave out masks that are edited or from another run: {', '.join(outdated)}")
        write_volumes(self.folder, sorted(entries + earlier, key=lambda entry: entry["case"]), self.weights.label)

    def _kinds_of(self, case: Case) -> list[str]:
        kinds = [kind for kind in self.kinds if kind not in ALIGNED or ALIGNED[kind] in case.images]
        return [*kinds, SEG] if self.save_dicom_seg and case.reference.slices else kinds
