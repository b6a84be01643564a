"""`kill -9` at random moments."""

import csv
import gzip
import json
import multiprocessing
import random
import time

import pytest
import torch
from PIL import Image

import gliofuse

KILLS = 20

READERS = {
    ".pt": lambda path: torch.load(path, weights_only=True),
    ".json": lambda path: json.loads(path.read_text()),
    ".gz": lambda path: gzip.decompress(path.read_bytes()),
    ".png": lambda path: Image.open(path).load(),
    ".csv": lambda path: path.read_bytes().rindex(b"\r\n", -2),
    ".html": lambda path: path.read_text().rindex("</html>", -20),
}


@pytest.fixture(scope="module")
def context():
    """Forks from a process that has imported everything, so that the kills land in our own work."""
    context = multiprocessing.get_context("forkserver")
    modules = ["handlers.checkpoints", "handlers.history", "handlers.masks", "training.trainer", "settings.guard"]
    context.set_forkserver_preload([*(f"gliofuse.{module}" for module in modules), "matplotlib.figure"])
    return context


def killed_and_resumed(context, job, data, settings, folder):
    """The folder of an uninterrupted job, and those of the same job killed and started again until it finished."""

    def start(name):
        own_cache = {"cache_dir": folder / f"{name}_cache"} if job is gliofuse.train else {}
        process = context.Process(target=job, args=(data, folder / name), kwargs=settings | own_cache)
        process.start()
        return process

    process, began = start("whole"), time.monotonic()
    process.join()
    duration, moments, kills, finished = time.monotonic() - began, random.Random(0), 0, []
    while kills < KILLS or process.exitcode:
        name = f"parts{len(finished)}"
        process = start(name)
        process.join(moments.uniform(0, 0.6 * duration) if kills < KILLS else None)
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        for path in folder.glob(f"{name}*/**/*"):
            READERS.get(path.suffix, str)(path)
        kills += process.exitcode == -9
        finished += [folder / name] * (process.exitcode == 0)
    assert not [draft for each in finished for draft in each.rglob("*.part")]
    return folder / "whole", finished


def test_a_training_takes_the_same_steps_to_the_same_weights(context, phantoms, small, tmp_path):
    def course(run):
        with (run / "history.csv").open() as file:
            return [{**row, "minutes": None} for row in csv.DictReader(file)]

    def rates(run):
        return [row["learning_rate"] for row in torch.load(run / "checkpoint.pt", weights_only=True)["history"]]

    settings = {**small, "epochs": 20, "steps_per_epoch": 2, "val_interval": 7}
    whole, resumed = killed_and_resumed(context, gliofuse.train, phantoms, settings, tmp_path)
    for run in resumed:
        assert (course(run), rates(run)) == (course(whole), rates(whole))
        for name in ("model.pt", "latest.pt"):
            assert (run / name).read_bytes() == (whole / name).read_bytes()


def test_a_batch_ends_with_the_same_files(context, phantoms, trained, tmp_path):
    def files(folder):
        paths = [path for path in folder.rglob("*") if path.is_file()]
        return {path.relative_to(folder): path.read_bytes() for path in paths}

    settings = {"model": trained, "save_uncertainty": True}
    whole, resumed = killed_and_resumed(context, gliofuse.segment, phantoms, settings, tmp_path)
    assert all(files(folder) == files(whole) for folder in resumed)
