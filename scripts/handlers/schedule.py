"""A training's budget, in epochs or minutes, and the learning rate along it."""

import time
from collections.abc import Callable
from typing import Any

from ignite.engine import Events

from .. import processes

FINETUNING_FACTOR = 0.1

DECAYS: dict[str, Callable[[float, int], float]] = {
    "linear": lambda progress, epoch: 1 - progress,
    "polynomial": lambda progress, epoch: (1 - progress) ** 0.9,
    "halving": lambda progress, epoch: 0.5 ** ((epoch - 1) // 2),
}
"""The share of the full rate, by the share of the budget spent and the epoch counted from 1."""


class Schedule:
    """Keeps `state.seconds` and `state.progress`, sets the learning rate, and ends the training when time is up.

    Args:
        learning_rate: None takes `default_rate`, or a tenth of it when the training starts from trained weights.
        warmup: the share of the budget over which the rate rises from zero.
    """

    def __init__(
        self, decay: str, learning_rate: float | None, default_rate: float, warmup: float, minutes: float | None
    ) -> None:
        self.decay = DECAYS[decay]
        self.learning_rate = learning_rate
        self.default_rate = default_rate
        self.warmup = warmup
        self.minutes = minutes

    def attach(self, engine: Any) -> None:
        engine.state.seconds = engine.state.progress = 0.0
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_STARTED, self._set_rate)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._account)

    def _start(self, engine: Any) -> None:
        factor = FINETUNING_FACTOR if engine.state.finetuning else 1
        self._full_rate = self.learning_rate or self.default_rate * factor
        self._began = time.monotonic() - engine.state.seconds

    def _set_rate(self, engine: Any) -> None:
        state = engine.state
        reached = max(state.progress, state.iteration / (state.max_epochs * state.epoch_length))
        rise = min(reached / self.warmup, 1) if self.warmup else 1
        for group in engine.optimizer.param_groups:
            group["lr"] = self._full_rate * rise * self.decay(state.progress, state.epoch)

    def _account(self, engine: Any) -> None:
        state = engine.state
        state.seconds = time.monotonic() - self._began
        state.progress = state.iteration / (state.max_epochs * state.epoch_length)
        if self.minutes:
            # One clock for all processes, or they would take different rates and stop at different steps.
            state.progress = max(state.progress, min(processes.from_first(state.seconds) / 60 / self.minutes, 1))
        if state.progress >= 1:
            state.max_epochs = state.epoch
            engine.terminate_epoch()
