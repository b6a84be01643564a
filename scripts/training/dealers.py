"""Which case each crop of a step is cut from."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from ..datasets import Item
from .synthesis import Synthesis

CASES_PER_EPOCH = 64
"""An epoch of a set length draws on this many cases, so that they stay in the page cache however large the cohort."""

SYNTHETIC_CASES = 32
SYNTHETIC_EPOCH = 256
"""So many synthetic cases are at hand at a time, and so many are made from one epoch's real ones."""


class Dealer:
    """Deals an epoch's cases out again and again, shuffled each time, with their volumes on `device`."""

    def __init__(self, dataset: Any, recipe: Mapping[str, Any], device: torch.device) -> None:
        self.dataset = dataset
        self.recipe = recipe
        self.device = device
        self._open_cases: dict[int, Item] = {}

    def cases(self, epoch: int, draws: range) -> list[Item]:
        """The cases for these of the epoch's draws."""
        size = CASES_PER_EPOCH if self.recipe["steps_per_epoch"] else len(self.dataset)
        # Epochs take their turns through a shuffled cohort, so that none of a large one's cases waits long.
        lap, turn = divmod(epoch, math.ceil(len(self.dataset) / size))
        order = np.random.default_rng([self.recipe["seed"], lap]).permutation(len(self.dataset))
        pool = np.roll(order, -turn * size)[:size]
        deals = {
            deal: np.random.default_rng([self.recipe["seed"], epoch, deal, 1]).permutation(pool)
            for deal in {draw // len(pool) for draw in draws}
        }
        return [self._opened(int(deals[draw // len(pool)][draw % len(pool)])) for draw in draws]

    def _opened(self, index: int) -> Item:
        if index not in self._open_cases:
            if len(self._open_cases) > CASES_PER_EPOCH:
                self._open_cases.clear()
            case = self.dataset[index]
            self._open_cases[index] = case | {name: case[name].to(self.device) for name in ("image", "tissues")}
        return self._open_cases[index]


class SyntheticDealer:
    """Deals from a few synthetic cases, of which the oldest is replaced every `synthesis_interval` steps."""

    def __init__(self, real: Dealer, architecture: Mapping[str, Any]) -> None:
        self.real = real
        self.architecture = architecture
        self._at_hand: dict[int, Item] = {}

    def cases(self, step: int, draws: range) -> list[Item]:
        """The cases for these draws of a step."""
        oldest = step // self.real.recipe["synthesis_interval"]
        self._at_hand = {number: case for number, case in self._at_hand.items() if number >= oldest}
        return [self._made(oldest + (draw - oldest) % SYNTHETIC_CASES) for draw in draws]

    def _made(self, number: int) -> Item:
        if number not in self._at_hand:
            recipe, (epoch, place) = self.real.recipe, divmod(number, SYNTHETIC_EPOCH)
            case, donor = self.real.cases(epoch, range(2 * place, 2 * place + 2))
            random = np.random.default_rng([recipe["seed"], number, 0, 2])
            sequences, classes = self.architecture["sequences"], self.architecture["classes"]
            self._at_hand[number] = Synthesis(**recipe["synthesis"])(case, donor, sequences, classes, random)
        return self._at_hand[number]
