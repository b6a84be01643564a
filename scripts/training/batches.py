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
from ..transforms import Augmentation
from .crops import sample_crop
from .dealers import Dealer, SyntheticDealer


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
        self.architecture = architecture
        self.recipe = recipe
        self.steps_per_epoch = recipe["steps_per_epoch"] or max(len(dataset), 1)
        # Synthetic cases are made and cut on the device itself, so they need no workers.
        synthetic = bool(recipe["synthesis_interval"])
        self.real = Dealer(dataset, recipe, device if synthetic else torch.device("cpu"))
        self.synthetic = SyntheticDealer(self.real, architecture) if synthetic else None
        self.copied_to_gpu = device.type == "cuda" and not synthetic
        usual_workers = min(torch.get_num_threads(), 8) if self.copied_to_gpu else 0
        self.workers = usual_workers if workers is None or synthetic else workers

    def from_step(self, step: int) -> Iterator[list[Batch]]:
        """Every step's batches from `step` on, without end."""
        self._rank, self._processes = processes.rank(), processes.count()
        workers, pinned = self.workers, self.copied_to_gpu
        return iter(
            DataLoader(self, None, sampler=count(step), num_workers=workers, pin_memory=pinned, collate_fn=list)
        )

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
        draws = range(first, first + crops)
        cases = self.synthetic.cases(step, draws) if self.synthetic else self.real.cases(epoch, draws)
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
