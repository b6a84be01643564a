"""Every way in, on inputs of three sizes."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .. import api
from ..bundle import CODE, CONFIGS, ROOT, SHIPPED
from ..pipelines import config_parser
from .label_server import LabelServer
from .measuring import Cost, apart, command_cost, python_cost, seconds_of


def rows(sizes: dict[str, Path], device: str, scratch: Path, label_environment: Path | None) -> Iterator[list[str]]:
    """The work, and its seconds on each of `sizes`."""
    fresh = (scratch / f"out{number}" for number in itertools.count())
    masks = {case: next(fresh) for case in sizes.values()}
    processes: dict[str, Callable[[Path], Any]] = {
        "`gliofuse segment`, cold": lambda case: command_cost("segment", case, "-o", masks[case], "--device", device),
        "`python -m monai.bundle run inference`, cold": lambda case: bundle_run_cost(case, device, next(fresh)),
        "`gliofuse evaluate`, cold": lambda case: command_cost("evaluate", masks[case], case, "-o", next(fresh)),
    }
    for work, cost in processes.items():
        yield [work, *(f"{cost(case).seconds:.2f}" for case in sizes.values())]

    inside = [apart(_within_python, case, device, next(fresh)) for case in sizes.values()]
    for work in inside[0]:
        yield [work, *(f"{times[work]:.2f}" for times in inside)]

    if label_environment:
        server = LabelServer(label_environment, next(fresh))
        clone = Path.cwd() if ROOT == CODE else ROOT  # An installed package lacks the docs that a zip needs.
        server.install(api.release(next(fresh), clone)[0].as_uri(), "gliofuse")
        api.studies(list(sizes.values()), server.studies)
        with server.running():
            requests = [partial(server.infer, "gliofuse", case.name) for case in sizes.values()]
            yield ["MONAI Label's `/infer`, second request", *(f"{seconds_of(each, 2):.2f}" for each in requests)]


def bundle_run_cost(case: Path, device: str, folder: Path) -> Cost:
    """MONAI's own command, in a new `folder` that has the code as `scripts`, under whatever name it is installed."""
    folder.mkdir()
    (folder / "scripts").symlink_to(CODE)
    run = ("-m", "monai.bundle", "run", "inference", "--config_file", CONFIGS / "inference.json")
    return python_cost(*run, "--dataset_dir", case, "--output_dir", folder / "masks", "--device", device, folder=folder)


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
