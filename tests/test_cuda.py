"""The GPU path, against the CPU's."""

import csv

import numpy as np
import pytest
import torch

import gliofuse
from gliofuse.brats import SEQUENCES
from gliofuse.inferers import TunedInferer
from gliofuse.networks import DualTrans, MultiViewNetwork
from gliofuse.pipelines import config_parser, run_config
from gliofuse.training.synthesis import Synthesis

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("make", [MultiViewNetwork, lambda: DualTrans(window=(64, 64, 64))])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("auto", 2e-2)])
def test_a_network_gives_what_it_gives_on_the_cpu(make, precision, tolerance):
    network, image = make(), torch.randn(1, 4, 70, 90, 50)
    expected = TunedInferer("fp32")(image, network)
    assert (TunedInferer(precision)(image.cuda(), network.cuda()).cpu() - expected).abs().mean() < tolerance


def test_windows_stitched_on_the_cpu_equal_those_stitched_on_the_gpu():
    network, image = DualTrans(window=(32, 32, 32)).cuda(), torch.randn(1, 4, 70, 90, 50).cuda()
    short_of_memory = TunedInferer("fp32")
    short_of_memory.cpu_thresh = 1
    stitched = short_of_memory(image, network)
    assert stitched.device.type == "cpu"
    torch.testing.assert_close(stitched, TunedInferer("fp32")(image, network).cpu(), atol=1e-4, rtol=0)


def test_segmenting_and_evaluating_agree_with_the_cpu(phantoms, trained, tmp_path):
    maps = {"save_probabilities": True, "save_uncertainty": True}
    cpu, gpu = (gliofuse.segment(phantoms, tmp_path / on, model=trained, device=on, **maps) for on in ("cpu", "cuda"))
    for expected, found in zip(cpu, gpu, strict=True):
        assert found["volumes"] == pytest.approx(expected["volumes"], rel=0.03)
    settings = {"dataset_dir": phantoms, "model": trained, "output_dir": tmp_path, "device": "cuda"}
    parser = run_config(["train.json", "evaluate.json"], settings)
    assert parser.get_parsed_content("validate#evaluator").state.metrics["mean_dice"] > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_a_synthetic_case_is_the_one_made_on_the_cpu(seed, phantoms):
    parser = config_parser(["train.json"], {"dataset_dir": phantoms})
    cases = parser.get_parsed_content("train#dataset")
    cases.fill()
    synthesis = Synthesis(**parser["synthesis"] | {"graft_probability": 1, "fault_probability": 0.8, "noise": 0})

    def made(device):
        pair = [case | {name: case[name].to(device) for name in ("image", "tissues")} for case in (cases[0], cases[1])]
        return synthesis(*pair, SEQUENCES, 4, np.random.default_rng(seed))

    expected, found = made("cpu"), made("cuda")
    assert (found["image"].cpu() - expected["image"]).float().abs().mean() < 1e-3
    assert (found["tissues"].cpu() != expected["tissues"]).sum() < 10


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("model", ["multiview", "dualtrans"])
def test_training_learns_in_mixed_precision(model, dtype, phantoms, monkeypatch, tmp_path):
    monkeypatch.setattr("gliofuse.training.trainer.choose_dtype", lambda precision, device: dtype)
    fusing = {"alpha": 0.5, "beta": 1, "fusion_patch_size": [32, 32, 32]} if model == "multiview" else {}
    settings = {"epochs": 3, "steps_per_epoch": 50, "patch_size": [64, 64, 32], **fusing}
    gliofuse.train(phantoms, tmp_path, model=model, device="cuda", **settings)
    with (tmp_path / "history.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["dice_wt"]) > 0.8
