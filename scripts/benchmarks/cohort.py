"""Whether memory and the time for a case stay flat as the cohort grows. It needs Linux, and takes a while."""

import csv
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..brats import SEQUENCES
from .inputs import file_of
from .measuring import PACKAGE, Cost

SIZES = (75, 750)


def rows(cases: list[Path], device: str, scratch: Path) -> Iterator[list[str]]:
    """The job, the cohort's size, its time, and its peak private memory. The cohorts are links to `cases`."""
    for size in SIZES:
        data = _linked(cases, size, scratch / f"cohort{size}")
        # About ten validation cases at either size leave caching as the only work that grows with the cohort.
        training = ["--epochs", 4, "--folds", size // 10, "--cache_dir", scratch / "cache"]
        for job, options in {"segment": [], "train": training}.items():
            out = scratch / f"{job}{size}"
            cost = _private_cost(job, data, "-o", out, "--device", device, *options)
            seconds, pace = cost.seconds, ""
            if job == "train":
                with (out / "history.csv").open() as file:
                    last = list(csv.DictReader(file))[-1]
                stepping = 60 * float(last["minutes"])
                seconds, pace = seconds - stepping, f", then {stepping / int(last['step']):.3f} s a step"
            yield [f"`gliofuse {job}`", str(size), f"{seconds / size:.2f} s a case{pace}", f"{cost.gigabytes:.2f} GB"]


def _linked(cases: list[Path], size: int, data: Path) -> Path:
    for number in range(size):
        folder = data / f"case{number:04d}"
        folder.mkdir(parents=True)
        for name in (*SEQUENCES, "seg"):
            file_of(folder, name).symlink_to(file_of(cases[number % len(cases)], name))
    return data


def _private_cost(*arguments: Any) -> Cost:
    """Mapped files count towards resident memory but can be dropped at any time, so only the rest is watched."""
    began, peak = time.perf_counter(), 0
    process = subprocess.Popen([sys.executable, "-m", PACKAGE, *map(str, arguments)], stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(OSError, IndexError):
            peak = max(peak, int(Path(f"/proc/{process.pid}/status").read_text().split("RssAnon:")[1].split()[0]))
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"gliofuse {' '.join(map(str, arguments))} failed.")
    return Cost(time.perf_counter() - began, peak * 1024 / 1e9)
