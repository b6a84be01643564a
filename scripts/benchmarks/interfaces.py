"""Every way in, on inputs of three sizes."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .. import api
from ..bundle import CONFIGS, SHIPPED
from ..pipelines import config_parser
from .label_server import LabelServer
from .measuring import apart, command_cost, python_cost, seconds_of


def rows(sizes: dict[str, Path], device: str, scratch: Path, label_environment: Path | None) -> Iterator[list[str]]:
    """The work, and its seconds on each of `sizes`."""
    fresh = (scratch / f"out{number}" for number in itertools.count())
    masks = {case: next(fresh) for case in sizes.values()}
    bundle_run = ("-m", "monai.bundle", "run", "inference", "--config_file", CONFIGS / "inference.json")
    processes: dict[str, Callable[[Path], Any]] = {
        "`gliofuse segment`, cold": lambda case: command_cost("segment", case, "-o", masks[case], "--device", device),
        "`python -m monai.bundle run inference`, cold": lambda case: python_cost(
            *bundle_run, "--dataset_dir", case, "--output_dir", next(fresh), "--device", device
        ),
        "`gliofuse evaluate`, cold": lambda case: command_cost("evaluate", masks[case], case, "-o", next(fresh)),
    }
    for work, cost in processes.items():
        yield [work, *(f"{cost(case).seconds:.2f}" for case in sizes.values())]

    inside = [apart(_within_python, case, device, next(fresh)) for case in sizes.values()]
    for work in inside[0]:
        yield [work, *(f"{times[work]:.2f}" for times in inside)]

    if label_environment:
        server = LabelServer(label_environment, next(fresh))
        server.install(api.release(next(fresh), CONFIGS.parent)[0].as_uri(), "gliofuse")
        api.studies(list(sizes.values()), server.studies)
        with server.running():
            requests = [partial(server.infer, "gliofuse", case.name) for case in sizes.values()]
            yield ["MONAI Label's `/infer`, second request", *(f"{seconds_of(each, 2):.2f}" for each in requests)]


def export_rows(scratch: Path) -> Iterator[list[str]]:
    """Each model, and the seconds of `gliofuse export` to TorchScript and to ONNX."""
    for model in SHIPPED:
        command = ("export", "-o", scratch / model, "--model", model, "--format")
        yield [model, *(f"{command_cost(*command, form).seconds:.1f}" for form in ("torchscript", "onnx"))]


def _within_python(case: Path, device: str, scratch: Path) -> dict[str, float]:
    api.segment(case, scratch / "first", device=device)
    inference = config_parser(["inference.json"], {"dataset_dir": case, "output_dir": scratch, "device": device})
    saver, dataset, evaluator = map(inference.get_parsed_content, ("saver", "dataset", "evaluator"))
    item = evaluator._iteration(evaluator, {"id": case.name, **dataset[0]})
    training = config_parser(["train.json"], {"dataset_dir": case, "cache_dir": scratch / "cache"})
    return {
        "`gliofuse.segment`, second call": seconds_of(lambda: api.segment(case, scratch / "second", device=device)),
        "Of that, writing the mask and the report": seconds_of(lambda: saver.write([saver.entry(item)])),
        "Caching for training": seconds_of(training.get_parsed_content("train#dataset").fill),
    }
