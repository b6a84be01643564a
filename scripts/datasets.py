"""Cases as the items of a MONAI data set.

An item is `{"id", "case"}`, or `{"id", "failure"}` if the case cannot be used. A failure travels on as a result.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from monai.data import Dataset
from monai.utils import ensure_tuple

from . import processes
from .cases import Case, MayLack, case_from_files, find_cases
from .cases.formats import require_file
from .clinical import DicomFinder
from .errors import GliofuseError, explained
from .messages import counted, say
from .paths import absolute

Item = dict[str, Any]

NO_CASES = "No cases were given. Set --dataset_dir to a case's folder, or to any folder above cases."


def find_items(
    dataset_dir: str | Sequence[str] | None,
    sequences: Sequence[str],
    channels: Sequence[str] | None = None,
    label_scheme: str | None = None,
    sequence_files: Mapping[str, str] | None = None,
    output_dir: str | None = None,
    dicom: DicomFinder | None = None,
    brain_mask: str | None = None,
    may_lack: MayLack = None,
) -> list[Item]:
    """An item for each case in `dataset_dir`, or for the one case in `sequence_files`; none if neither is given.

    Args:
        dicom: finds DICOM exams, which otherwise count as faults.
        brain_mask: the mask of the one case's brain.
    """
    if sequence_files and dataset_dir:
        raise GliofuseError("Both folders and single sequence files were given. Give one or the other.")
    if sequence_files:
        paths = {name: absolute(file) for name, file in sequence_files.items()}
        are_series = all(path.is_dir() for path in paths.values())
        if dicom and are_series:
            return _items([dicom.from_series_folders(paths)], brain_mask)
        return _items([case_from_files(paths, sequences, may_lack)], brain_mask)
    if not dataset_dir:
        return []
    inputs = [absolute(path) for path in ensure_tuple(dataset_dir)]
    output = absolute(output_dir) if output_dir else None
    find_dicom = dicom.in_folder if dicom else None
    findings = find_cases(inputs, sequences, channels, label_scheme, output, find_dicom, may_lack)
    if dicom and dicom.named and not findings.problems and not any(case.reference.slices for case in findings.cases):
        raise GliofuseError("'series' is set, but no DICOM exam was found. Remove it.")
    for note in findings.notes:
        say(note)
    faulty = f", and {len(findings.problems)} with faults" if findings.problems else ""
    say(f"Found {counted(len(findings.cases), 'case')}{faulty}.")
    return [
        *_items(findings.cases, brain_mask),
        *({"id": problem.case, "failure": problem.message} for problem in findings.problems),
    ]


def _items(cases: list[Case], brain_mask: str | None) -> list[Item]:
    if brain_mask:
        if len(cases) > 1:
            raise GliofuseError(f"{brain_mask}: is one brain's mask, but {len(cases)} cases were found. Give one case.")
        require_file(mask := absolute(brain_mask))
        cases = [replace(case, brain_mask=mask) for case in cases]
    return [{"id": case.id, "case": case} for case in cases]


def failed(item: Mapping[str, Any], error: Exception) -> Item:
    """What is left of `item` after `error`."""
    return {"id": item.get("id") or Path(item["image"]).name, "failure": explained(error)}


class CaseLoader:
    """This process's share of a data set, one case at a time, the next being read while the network runs.

    Args:
        look_up: may return a finished item to stand in for one that needs no work.
    """

    def __init__(self, dataset: Dataset, look_up: Callable[[Item], Item] | None = None) -> None:
        self.dataset = dataset
        self.look_up = look_up

    def __len__(self) -> int:
        # A process without cases still takes one idle turn, or it would miss the others when results are gathered.
        return max(len(processes.share(range(len(self.dataset)))), 1)

    def __iter__(self) -> Iterator[Item]:
        indices = processes.share(range(len(self.dataset)))
        if not indices:
            yield {}
            return
        # A GPU outruns one reader, and its machine has the cores for more.
        ahead = min(max(torch.get_num_threads() // 3, 1), 6)
        with ThreadPoolExecutor(ahead) as readers:
            coming: deque[Future] = deque()
            for index in indices:
                coming.append(readers.submit(self._load, index))
                if len(coming) > ahead:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()

    def _load(self, index: int) -> Item:
        item = self.dataset.data[index]
        try:
            if self.look_up and "case" in item:
                item = self.look_up(item)
            if "failure" in item or "entry" in item:
                return item
            return {**item, **self.dataset[index]}
        except Exception as error:
            return failed(item, error)
