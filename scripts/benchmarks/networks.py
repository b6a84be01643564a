"""What happens inside one process: training steps, and how near the network comes to the machine's peak."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from ignite.engine import Events
from torch.nn.functional import conv2d
from torch.utils.flop_counter import FlopCounterMode

from ..devices import choose_device, choose_dtype
from ..pipelines import config_parser
from .measuring import seconds_of

WARM_STEPS = 5
TRAININGS: dict[str, dict[str, Any]] = {
    "Multi-view, 12 slices of 112x112": {"steps_per_epoch": 60},
    "Multi-view, 2 cubes of 64x64x64": {"steps_per_epoch": 10, "slices_first": False},
    "The same with the fusion loss": {"steps_per_epoch": 10, "alpha": 0.5, "beta": 1, "fusion_start_epoch": 1},
    "Compact DualTrans, 4 cubes of 64x64x64": {"steps_per_epoch": 12, "model": "dualtrans"},
}


def training_rows(cases: list[Path], device: str, scratch: Path) -> list[list[str]]:
    """For each training: the seconds of a step, and the share of them spent waiting for its batch."""
    rows = []
    for index, (name, settings) in enumerate(TRAININGS.items()):
        places = {"dataset_dir": cases, "output_dir": scratch / f"run{index}", "cache_dir": scratch / "cache"}
        parser = config_parser(["train.json"], {**settings, **places, "device": device, "epochs": 1, "folds": 1})
        trainer = parser.get_parsed_content("train#trainer")
        asked, served, done = (
            _times_of(trainer, event)
            for event in (Events.GET_BATCH_STARTED, Events.GET_BATCH_COMPLETED, Events.ITERATION_COMPLETED)
        )
        trainer.run()
        waiting, step = (fmean(ends[i] - asked[i] for i in range(WARM_STEPS, len(done))) for ends in (served, done))
        rows.append([name, f"{step:.3g} s", f"{waiting / step:.1%}"])
    return rows


def peak_rows(case: Path, device: str) -> list[list[str]]:
    """For each precision: the best rate of a large convolution here, the default network's on a case, and its share."""
    rows = []
    for precision in ("auto", "fp32"):
        parser = config_parser(["inference.json"], {"dataset_dir": case, "device": device, "precision": precision})
        inferer, network, dataset = map(parser.get_parsed_content, ("inferer", "network", "dataset"))
        image = dataset[0]["image"][None].to(choose_device(device))
        dtype = choose_dtype(precision, image.device)
        peak = max(_convolution_rate(*sizes, image.device, dtype) for sizes in itertools.product((128, 256), (32, 64)))
        ours = _rate(lambda: inferer(image, network))  # noqa: B023
        rows.append([str(dtype).removeprefix("torch."), f"{peak:.2f}", f"{ours:.2f}", f"{ours / peak:.0%}"])
    return rows


def _times_of(engine: Any, event: Any) -> list[float]:
    times: list[float] = []
    engine.add_event_handler(event, lambda: times.append(time.perf_counter()))
    return times


def _convolution_rate(width: int, side: int, device: torch.device, dtype: torch.dtype) -> float:
    maps, weights = (
        torch.randn(shape).to(device, dtype, memory_format=torch.channels_last)
        for shape in [(16, width, side, side), (width, width, 3, 3)]
    )
    return _rate(lambda: conv2d(maps, weights, padding=1))


def _rate(work: Callable[[], torch.Tensor]) -> float:
    """TFLOP/s in the fastest of three passes. Reading a value waits for a GPU to finish."""
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops() / seconds_of(lambda: work()[0, 0, 0, 0].cpu(), passes=3) / 1e12
