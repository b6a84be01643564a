"""Phantoms, and small trainings on them through the real configs, that the tests share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gliofuse
from gliofuse.phantom import write_phantom

ROOT = Path(__file__).parents[1]
SHAPE = (48, 56, 40)
SMALL = {"widths": [24, 32], "depths": [1, 1], "patch_size": [32, 32, 32], "batch_size": 6}


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """A folder of five labelled cases, p0 to p4. Tests that change cases copy it first."""
    folder = tmp_path_factory.mktemp("phantoms")
    for seed in range(5):
        write_phantom(folder / f"p{seed}", SHAPE, seed)
    return folder


@pytest.fixture(scope="session")
def small():
    """Settings for a network and batches that train in seconds."""
    return SMALL


@pytest.fixture(scope="session")
def trained(phantoms, tmp_path_factory):
    """The RUN folder of a small multi-view network that has learnt the phantoms."""
    run = tmp_path_factory.mktemp("trained") / "run"
    return gliofuse.train(phantoms, run, epochs=3, steps_per_epoch=50, val_interval=1, learning_rate=0.01, **SMALL)


@pytest.fixture(scope="session")
def with_dropout(tmp_path_factory):
    """Makes a copy of the shipped multi-view RUN whose recipe has the given sequence dropout, or none for None."""

    def copy(probability):
        run = tmp_path_factory.mktemp("dropout")
        settings = json.loads((ROOT / "models/settings.json").read_text())
        settings["recipe"]["augmentation"] = {} if probability is None else {"sequence_dropout": probability}
        (run / "settings.json").write_text(json.dumps(settings))
        shutil.copy(ROOT / "models/model.pt", run)
        return run

    return copy


@pytest.fixture(scope="session")
def bundle_run():
    """Runs `python -m monai.bundle run ID` on the named configs, under torchrun if there are several `processes`."""

    def run(run_id, configs, processes=1, cwd=ROOT, **settings):
        launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        command = [sys.executable, *([*launcher, f"--nproc_per_node={processes}"] if processes > 1 else [])]
        command += ["-m", "monai.bundle", "run", run_id]
        command += ["--config_file", str([str(ROOT / "configs" / config) for config in configs])]
        command += [f"--{name}={value}" for name, value in settings.items()]
        environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)

    return run
