"""Preprocessed, labelled cases on disk, memory-mapped so that memory does not grow with the cohort."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import Dataset
from monai.transforms import Compose
from platformdirs import user_cache_path

from . import processes
from .brats import Tissue
from .cases import Case
from .cases.description import Descriptions
from .datasets import Item, failed
from .files import file_digest
from .paths import absolute
from .runs.format import write_tensors
from .training.crops import tumour_spots
from .version import VERSION

LAYOUT = 2
"""Raised whenever an entry changes in form or meaning."""


class CachedCases(Dataset):
    """Items with `id`, a float16 `image` (X, Y, Z, sequences), `tissues` (X, Y, Z) and `spots` in the tumour.

    Args:
        data: items as `LoadCased` takes them.
        transform: `LoadCased` with labels, then what takes a case to the network's grid.
        classes: with 4, the non-enhancing core becomes necrosis.
        cache_dir: None is the user's cache folder, since a RUN folder is passed on and must hold no scans.
    """

    def __init__(self, data: Sequence[Item], transform: Compose, classes: int, cache_dir: str | None = None) -> None:
        super().__init__(data, transform)
        self.classes = classes
        self.folder = absolute(cache_dir) if cache_dir else user_cache_path("gliofuse")
        self._entries: dict[int, tuple[str, Path]] = {}

    def fill(self) -> list[Item]:
        """Cache what is missing or stale. Each case's `id` comes back with its `failure`, or with facts on it."""
        indices = range(len(self.data))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            outcomes = processes.gather(list(pool.map(self._filled, processes.share(indices))))
            if processes.count() > 1 and not any("failure" in outcome for outcome in outcomes):
                # This finds the others' work, or repeats it where nodes have no disk in common.
                outcomes = list(pool.map(self._filled, indices))
        return outcomes

    def _transform(self, index: int) -> Item:
        case_id, path = self._entries[index]
        return {**_mapped(path), "id": case_id}

    def _filled(self, index: int) -> Item:
        item = self.data[index]
        if "failure" in item:
            return item
        try:
            case = self.transform.transforms[0].case(item)
            path, stamp = self._identity(case)
            entry: Item = {}
            with contextlib.suppress(Exception):  # Whatever is wrong with an entry, it is made again.
                entry = _mapped(path)
            stale = entry.get("stamp") != stamp
            if stale:
                entry = {**self._preprocessed(case), "stamp": stamp}
        except Exception as error:
            return failed(item, error)
        if stale:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_tensors(path, entry)
        self._entries[index] = (case.id, path)
        return {"id": case.id, **{name: entry[name] for name in ("content", "label_facts", "warnings")}}

    def _identity(self, case: Case) -> tuple[Path, str]:
        """An entry is named by what was asked for, and stamped with the files' state, so a stale one is replaced."""
        label = case.require_label()
        steps = [(type(step).__name__, _settings_of(step)) for step in self.transform.transforms]
        name = hashlib.sha256(repr((case, steps, self.classes)).encode()).hexdigest()[:32]
        states = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, (*case.files, label))]
        described = case.scheme or Descriptions(case.data_list).scheme_of(label)
        return self.folder / f"{name}.pt", repr((VERSION, LAYOUT, states, described))

    def _preprocessed(self, case: Case) -> Item:
        item = self.transform({"case": case})
        tissues = item["placement"].tissues_to_network(item["label"])
        if self.classes <= Tissue.NON_ENHANCING:
            tissues = np.where(tissues == Tissue.NON_ENHANCING, np.uint8(Tissue.NECROSIS), tissues)
        return {
            "content": repr((case.contents(), file_digest(case.require_label()), item["label_facts"]["scheme"])),
            "image": item["image"].movedim(0, -1).to(torch.float16, memory_format=torch.contiguous_format),
            "tissues": torch.from_numpy(tissues),
            "spots": tumour_spots(torch.from_numpy(tissues)),
            "label_facts": item["label_facts"],
            "warnings": item["warnings"],
        }


class CachedWholeCases(CachedCases):
    """Cached cases as the network and the metrics take them: `image` (sequences, X, Y, Z) and `label`."""

    def _transform(self, index: int) -> Item:
        entry = super()._transform(index)
        return {"id": entry["id"], "image": entry["image"].movedim(-1, 0), "label": entry["tissues"].numpy()}


def _mapped(path: Path) -> Item:
    return torch.load(path, mmap=True, weights_only=True)


def _settings_of(transform: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(transform).items() if isinstance(value, str | int | float | tuple)}
