"""Loading whatever is to be segmented: a BraTS case as it is, and a clinical exam through the clinical stage."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..brats import SEQUENCES
from ..cases import Case, MayLack, read_scan
from ..cases.grid import GridMismatchError
from ..cases.skull import NotStrippedError
from ..clinical import prepare_exam
from ..clinical.volumes import Volume, box_grid
from .loading import LoadCased, without_folders


class LoadExamd(LoadCased):
    """Adds `scan`, `missing` and `warnings`; for an exam that was prepared, also `preparation`, `motions`, `planes`.

    Args:
        register, strip_skull, correct_bias: as in `prepare_exam`.
        keep_aligned: whether to add `aligned`, the sequences as `Volume`s before they are normalised.
    """

    def __init__(
        self,
        sequences: Sequence[str] = SEQUENCES,
        channels: Sequence[str] | None = None,
        register: str = "auto",
        strip_skull: bool = False,
        correct_bias: bool = False,
        keep_aligned: bool = False,
        may_lack: MayLack = None,
    ) -> None:
        super().__init__(sequences, channels=channels, may_lack=may_lack)
        self.register = register
        self.strip_skull = strip_skull
        self.correct_bias = correct_bias
        self.keep_aligned = keep_aligned

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        case = self.case(data)
        loaded = self._read(case)
        scan = loaded["scan"]
        if self.keep_aligned:
            grid = box_grid(scan.grid, scan.box, 1.0 if "preparation" in loaded else None)
            loaded["aligned"] = {sequence: Volume(image, grid.affine) for sequence, image in scan.images.items()}
        warnings = [without_folders(note, case) for note in scan.notes]
        return {**data, **loaded, "case": case, "missing": self.missing(case), "warnings": warnings}

    def _read(self, case: Case) -> dict[str, Any]:
        is_asked_for = case.brain_mask or self.strip_skull or self.correct_bias or self.register == "always"
        if not is_asked_for and not case.reference.slices:
            # The checks that every case gets anyway tell whether it needs more.
            with suppress(GridMismatchError, NotStrippedError):
                return {"scan": read_scan(case, self.to_read(case))}
        exam = prepare_exam(case, self.to_read(case), self.register, self.strip_skull, self.correct_bias)
        motions = {sequence: motion.round(6).tolist() for sequence, motion in exam.motions.items()}
        return {"scan": exam.scan, "preparation": exam.steps, "motions": motions, "planes": exam.planes}
