"""What each training step sees. That follows from the seed and the step alone, so a resumed training sees the same."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from .. import processes
from ..brats import VIEW_AXES
from ..datasets import Item
from ..transforms import Augmentation
from .crops import sample_crop

CASES_PER_EPOCH = 64
"""An epoch of a set length draws on this many cases, so that they stay in the page cache however large the cohort."""


class Batch(NamedTuple):
    """One forward pass's crops, in groups: one for each view whose slices need a pass of their own, or else one."""

    images: list[Tensor]
    """(N, H, W, D, sequences)"""
    tissues: list[Tensor]
    """(N, H, W, D), or (N, H, W, 1) for slices"""
    kind: Literal["slices", "volumes", "fused volumes"]
    cases: list[str]
    seed: int


class Batches(Dataset):
    """Indexed by the step: the `accumulation` batches that this process contributes to it.

    N processes together see what one would see with N times the accumulation.
    """

    def __init__(
        self,
        dataset: Any,
        architecture: Mapping[str, Any],
        recipe: Mapping[str, Any],
        device: torch.device,
        workers: int | None = None,
    ) -> None:
        self.dataset = dataset
        self.architecture = architecture
        self.recipe = recipe
        self.on_gpu = device.type == "cuda"
        self.workers = (min(torch.get_num_threads(), 8) if self.on_gpu else 0) if workers is None else workers
        self.steps_per_epoch = recipe["steps_per_epoch"] or max(len(dataset), 1)
        self._open_cases: dict[int, Item] = {}

    def from_step(self, step: int) -> Iterator[list[Batch]]:
        """Every step's batches from `step` on, without end."""
        self._rank, self._processes = processes.rank(), processes.count()
        loader = DataLoader(
            self, None, sampler=count(step), num_workers=self.workers, pin_memory=self.on_gpu, collate_fn=list
        )
        return iter(loader)

    def __getitem__(self, step: int) -> list[Batch]:
        parts = self.recipe["accumulation"] * self._processes
        return [self._batch(step, part, parts) for part in range(self._rank, parts, self._processes)]

    def _batch(self, step: int, part: int, parts: int) -> Batch:
        recipe, views = self.recipe, self.architecture.get("views", [])
        epoch, step_in_epoch = divmod(step, self.steps_per_epoch)
        fusing = bool(recipe["alpha"] or recipe["beta"]) and epoch + 1 >= recipe["fusion_start_epoch"]
        sliced = views and recipe["slices_first"] and not fusing
        prefix = "fusion_" if views and not sliced else ""
        crops, size = recipe[f"{prefix}batch_size"], recipe[f"{prefix}patch_size"]

        random = np.random.default_rng([recipe["seed"], step, part])
        flip_probability = Augmentation(**recipe["augmentation"]).flip_probability
        first = (step_in_epoch * parts + part) * crops
        cases = self._cases(epoch, range(first, first + crops))
        apart = sliced and not (self.architecture["shared_weights"] and len(set(size)) == 1)
        groups: list[list[tuple[Tensor, Tensor]]] = [[] for _ in range(len(views) if apart else 1)]
        for number, case in enumerate(cases, first):
            plane = (VIEW_AXES[views[number % len(views)]], self.architecture["context_slices"]) if sliced else ()
            crop = sample_crop(case, size, recipe["tumour_share"], flip_probability, random, *plane)
            groups[number % len(groups)].append(crop)
        return Batch(
            images=[torch.stack([image for image, _ in group]) for group in groups],
            tissues=[torch.stack([tissues for _, tissues in group]) for group in groups],
            kind="slices" if sliced else "fused volumes" if fusing else "volumes",
            cases=[case["id"] for case in cases],
            seed=int(random.integers(2**62)),
        )

    def _cases(self, epoch: int, draws: range) -> list[Item]:
        """An epoch deals its cases out again and again, shuffled each time."""
        pool = np.random.default_rng([self.recipe["seed"], epoch]).permutation(len(self.dataset))
        pool = pool[:CASES_PER_EPOCH] if self.recipe["steps_per_epoch"] else pool
        deals = {
            deal: np.random.default_rng([self.recipe["seed"], epoch, deal, 1]).permutation(pool)
            for deal in {draw // len(pool) for draw in draws}
        }
        return [self._opened(int(deals[draw // len(pool)][draw % len(pool)])) for draw in draws]

    def _opened(self, index: int) -> Item:
        if index not in self._open_cases:
            if len(self._open_cases) > CASES_PER_EPOCH:
                self._open_cases.clear()
            self._open_cases[index] = self.dataset[index]
        return self._open_cases[index]
