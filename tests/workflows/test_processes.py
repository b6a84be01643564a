"""Two gloo processes under torchrun do what one does."""

import pytest
import torch

from gliofuse.pipelines import run_config

TINY_DUALTRANS = {"model": "dualtrans", "patch_size": [32, 32, 64], "batch_size": 2}


@pytest.fixture(autouse=True)
def one_thread():
    """As torchrun gives each process, since sums depend on how they are shared out."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("model", ["multiview", "dualtrans"])
def test_two_processes_train_as_one_does_with_twice_the_accumulation(model, bundle_run, phantoms, small, tmp_path):
    fusing = {**small, "shared_weights": False, "beta": 1, "fusion_start_epoch": 2, "fusion_patch_size": [16, 16, 16]}
    settings = {"dataset_dir": phantoms, "epochs": 2, "steps_per_epoch": 2}
    settings |= fusing if model == "multiview" else TINY_DUALTRANS
    run = bundle_run("training", ["train.json"], processes=2, output_dir=tmp_path / "two", **settings)
    assert run.returncode == 0, run.stderr
    run_config(["train.json"], {**settings, "output_dir": tmp_path / "one", "accumulation": 2})

    one, two = (torch.load(tmp_path / name / "checkpoint.pt", weights_only=True) for name in ("one", "two"))
    assert [row["loss"] for row in two["history"]] == [row["loss"] for row in one["history"]]
    assert "mean_dice" in two["history"][-1]
    for name, weights in one["network"].items():
        # Each process's norms keep statistics of its own batches only.
        if "running_" not in name and "num_batches" not in name:
            assert torch.equal(two["network"][name], weights), name


@pytest.mark.parametrize(
    ("run_id", "configs", "cases"),
    [
        ("evaluating", ["train.json", "evaluate.json"], 3),
        ("evaluating", ["train.json", "evaluate.json"], 1),
        ("inference", ["inference.json"], 3),
    ],
)
def test_two_processes_write_the_same_files_as_one(run_id, configs, cases, bundle_run, phantoms, trained, tmp_path):
    settings = {"dataset_dir": [str(phantoms / f"p{index}") for index in range(cases)], "model": trained}
    run = bundle_run(run_id, configs, processes=2, output_dir=tmp_path / "two", **settings)
    assert run.returncode == 0, run.stderr
    run_config(configs, {**settings, "output_dir": tmp_path / "one"})
    one, two = ({p.name: p.read_bytes() for p in (tmp_path / name).iterdir() if p.is_file()} for name in ("one", "two"))
    assert len(one) > 3
    assert two == one
