"""An output folder's record of which weights made which mask from which files.

It lets an interrupted batch go on, and keeps gliofuse from replacing any file that it could not make again.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .brats import SEQUENCES
from .cases import Case, is_untouched_output
from .errors import GliofuseError
from .files import file_digest, read_json, write_json, write_whole

MAPS = ("probabilities", "uncertainty")
ALIGNED = {f"aligned_{sequence}": sequence for sequence in SEQUENCES}
SEG = "dicom_seg"
REMEDY = "Choose another output folder, or add --overwrite to replace them."


class Ledger:
    """One record a case, in `folder/.gliofuse`: `method`, `inputs` and, once its files are whole, their digests.

    Args:
        method: everything but the inputs on which a mask depends.
        overwrite: whether masks that another method or other inputs made may be replaced.
    """

    def __init__(self, folder: Path, method: Mapping[str, Any], overwrite: bool) -> None:
        self.folder = folder
        self.method = json.loads(json.dumps(method))
        self.overwrite = overwrite

    def path(self, case_id: str, kind: str = "mask") -> Path:
        """Where a case's mask, one of its `MAPS`, one of its `ALIGNED` sequences or its `SEG` lies."""
        if kind in ALIGNED:
            return self.folder / "aligned" / f"{case_id}_{ALIGNED[kind]}.nii.gz"
        if kind == SEG:
            return self.folder / kind / f"{case_id}.dcm"
        return self.folder / ("" if kind == "mask" else kind) / f"{case_id}.nii.gz"

    def require_one_method(self) -> None:
        """Refuse a folder with another method's masks: a mixture could pass for one run's."""
        for case_id, record in self._records_with_masks().items():
            if record.get("method") != self.method and not self.overwrite:
                before = record.get("method", {})
                name = next((name for name in self.method if before.get(name) != self.method[name]), "method")
                raise GliofuseError(
                    f"{self.folder}: holds masks, such as {self.path(case_id).name}, that were made with {name} = "
                    f"{before.get(name)!r}, not {self.method.get(name)!r}. {REMEDY}"
                )

    def look_up(self, case: Case, kinds: list[str]) -> dict[str, Any] | None:
        """The case's entry, if its files of these `kinds` are current. Otherwise clear the way for new ones."""
        record = self._record(case.id)
        inputs = {"paths": [str(path.resolve()) for path in case.files], "contents": case.contents()}
        before = record.get("inputs", {})
        if before.get("contents") == inputs["contents"] and all(
            self._is_current(case.id, record, kind) for kind in kinds
        ):
            return record["entry"]

        present = []
        for kind in ("mask", *MAPS, *ALIGNED, SEG):
            path = self.path(case.id, kind)
            if not (path.is_symlink() or path.exists()):
                continue
            if (path.is_file() and file_digest(path) == record.get(SEG)) if kind == SEG else is_untouched_output(path):
                present.append(path)
            elif kind in kinds or kind in MAPS:
                raise GliofuseError(
                    f"{path}: exists and is not as gliofuse wrote it. It may be a scan or an expert's labels, so it is "
                    "never replaced. Move it, or choose another output folder."
                )
        if present and not _is_same_case(before, inputs) and not self.overwrite:
            raise GliofuseError(f"{present[0]}: the masks under this name were made from other files. {REMEDY}")
        for path in present:
            # Out of sight, since it is not current; but kept, in case the new inputs fail.
            self._aside(path).parent.mkdir(parents=True, exist_ok=True)
            path.replace(self._aside(path))
        write_json(self._record_path(case.id), {"method": self.method, "inputs": inputs})
        return None

    def write_seg(self, case_id: str, content: bytes) -> None:
        """A SEG has no tag of ours in its header, so its digest is on record before the file exists."""
        write_json(self._record_path(case_id), {**self._record(case_id), SEG: hashlib.sha256(content).hexdigest()})
        write_whole(self.path(case_id, SEG), content)

    def complete(self, case_id: str, kinds: list[str], entry: dict[str, Any]) -> None:
        """Record that the case's files of these `kinds` are written."""
        digests = {kind: file_digest(self.path(case_id, kind)) for kind in kinds}
        write_json(self._record_path(case_id), {**self._record(case_id), "digests": digests, "entry": entry})
        for kind in kinds:
            self._aside(self.path(case_id, kind)).unlink(missing_ok=True)

    def missing_from(self, mask: Path) -> list[str]:
        """The sequences without which a mask in the folder was made; none if it is not on record as it is now."""
        record = self._record(mask.name.removesuffix(".nii.gz"))
        missing = record.get("entry", {}).get("missing")
        return missing if missing and file_digest(mask) == record["digests"]["mask"] else []

    def count_methods(self) -> int:
        """How many different methods made the folder's masks."""
        return len({json.dumps(record.get("method")) for record in self._records_with_masks().values()})

    def others(self, known: set[str]) -> tuple[list[dict[str, Any]], list[str]]:
        """Of the masks from earlier batches: the entries of the current ones, and the ids of the rest."""
        records = self._records_with_masks(leave_out=known)
        current = {case_id for case_id, record in records.items() if self._is_current(case_id, record, "mask")}
        return [records[case_id]["entry"] for case_id in current], sorted(records.keys() - current)

    def _is_current(self, case_id: str, record: dict[str, Any], kind: str) -> bool:
        path, digest = self.path(case_id, kind), record.get("digests", {}).get(kind)
        return record["method"] == self.method and path.is_file() and file_digest(path) == digest

    def _records_with_masks(self, leave_out: set[str] | frozenset[str] = frozenset()) -> dict[str, dict[str, Any]]:
        ids = sorted(path.stem for path in (self.folder / ".gliofuse").glob("*.json"))
        return {each: self._record(each) for each in ids if each not in leave_out and self.path(each).exists()}

    def _record(self, case_id: str) -> dict[str, Any]:
        path = self._record_path(case_id)
        return read_json(path, "Delete it.") if path.exists() else {}

    def _aside(self, path: Path) -> Path:
        return self.folder / ".gliofuse" / "outdated" / path.relative_to(self.folder)

    def _record_path(self, case_id: str) -> Path:
        return self.folder / ".gliofuse" / f"{case_id}.json"


def _is_same_case(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Whether the earlier files are all still there, by place or by content. A missing one may have joined them."""
    return bool(before) and (
        set(before["paths"]) <= set(now["paths"])
        or all(now["contents"].get(name) == content for name, content in before["contents"].items())
    )
