"""Running jobs side by side, each in a new process, so that a failure or a crash costs only that job."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from ..errors import GliofuseError, explained
from ..messages import say
from ..pipelines import config_parser, spare_monai_its_readers

Job = Callable[[], Any]

THREAD_VARIABLES = {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}


def run_jobs(jobs: Mapping[str, Job], at_once: int, logs: Path, prepare: Job = lambda: None) -> list[str]:
    """Start the jobs in their order, and return the names of those that failed.

    Args:
        logs: takes each job's output as `<name>.log`.
        prepare: runs in this process while the first jobs import PyTorch. None of them begins before it has ended.
    """
    if not jobs:
        return []
    logs.mkdir(parents=True, exist_ok=True)
    at_once, began = min(at_once, len(jobs)), time.monotonic()

    def succeeds(name: str, prepared: Future) -> bool:
        log = logs / f"{name}.log"
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            ready = process.submit(_set_up, log)
            prepared.result()
            try:
                ready.result()
                process.submit(_run, jobs[name]).result()
            except Exception as error:
                say(f"{name}: failed. {error} Its output is in {log}")
                return False
        say(f"{name}: finished after {time.monotonic() - began:.0f} s")
        return True

    with _sharing_cores(at_once), ThreadPoolExecutor(1) as preparing, ThreadPoolExecutor(at_once) as slots:
        prepared = preparing.submit(prepare)
        outcomes = slots.map(succeeds, jobs, [prepared] * len(jobs))
        return [name for name, succeeded in zip(jobs, outcomes, strict=True) if not succeeded]


@contextmanager
def _sharing_cores(processes: int) -> Iterator[None]:
    """Libraries read their number of threads as they load, so a new process has to inherit it."""
    before = dict(os.environ)
    if processes > 1:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(max(cores // processes, 1))))
    try:
        yield
    finally:
        for name in os.environ.keys() & THREAD_VARIABLES:
            del os.environ[name]
        os.environ.update(before)


def _set_up(log: Path) -> None:
    """Send this process's output to `log`, and import MONAI."""
    with log.open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    spare_monai_its_readers()
    config_parser(["train.json"], {})


def _run(job: Job) -> None:
    """Only a message goes back, since not every error can be unpickled."""
    try:
        job()
    except Exception as error:
        traceback.print_exc()
        raise GliofuseError(explained(error)) from None
