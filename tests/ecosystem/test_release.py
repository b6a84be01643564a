import subprocess
import sys
import zipfile

import monai.bundle
import nibabel as nib
import numpy as np
import pytest
import torch

import gliofuse
from gliofuse.ecosystem.validate import scripts_of
from gliofuse.networks import build_network
from gliofuse.runs import open_weights


@pytest.mark.parametrize("workflow", ["train", "inference"])
def test_load_gives_the_trained_network(downloads, bundle_and_model, workflow):
    name, model = bundle_and_model
    weights = open_weights(model)
    image = torch.randn(1, 4, 32, 40, 24)
    with scripts_of(downloads / name), torch.no_grad():
        loaded = monai.bundle.load(name, bundle_dir=downloads, workflow_type=workflow, device="cpu").eval()
        assert torch.equal(loaded(image), weights.load_into(build_network(weights.architecture)).eval()(image))


def test_a_download_segments_like_the_command(downloads, bundle_and_model, phantoms, tmp_path):
    name, model = bundle_and_model
    command = [sys.executable, "-m", "monai.bundle", "run", "inference", "--config_file", "configs/inference.json"]
    command += ["--dataset_dir", phantoms / "p0", "--output_dir", tmp_path / "bundle"]
    run = subprocess.run(command, cwd=downloads / name, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert f"Weights: {open_weights(model).label}" in run.stderr
    gliofuse.segment(phantoms / "p0", tmp_path / "command", model=model)
    masks = [nib.load(tmp_path / door / "p0.nii.gz").get_fdata() for door in ("bundle", "command")]
    assert masks[0].any() and np.array_equal(*masks)


def test_both_names_find_their_weights_in_both_bundles(downloads, bundle_and_model):
    with scripts_of(downloads / bundle_and_model[0]):
        from scripts.runs import open_weights as open_in_bundle

        for model in ("multiview", "dualtrans"):
            assert open_in_bundle(model).path.is_relative_to(downloads)
            assert open_in_bundle(model).label == open_weights(model).label


def test_a_zip_has_one_top_folder_and_one_model_for_the_viewer(zips):
    for path in zips:
        names = zipfile.ZipFile(path).namelist()
        assert {name.partition("/")[0] for name in names} == {path.stem}
        assert [name for name in names if name.endswith(".pt") and name.count("/") == 2] == [
            f"{path.stem}/models/model.pt"
        ]


def test_a_used_tree_gives_the_same_zips(zips, bundle_copy, tmp_path):
    clone = bundle_copy()
    for litter in ("models/finetuned_1.pt", "runs/1/model.pt", "scripts/__pycache__/a.pyc", "docs/scan.nii.gz"):
        (clone / litter).parent.mkdir(parents=True, exist_ok=True)
        (clone / litter).write_text("private")
    again = gliofuse.release(tmp_path / "again", clone)
    assert [path.read_bytes() for path in again] == [path.read_bytes() for path in zips]


def test_weights_that_load_would_leave_random_are_not_released(bundle_copy, edit_json, tmp_path):
    clone = bundle_copy()
    edit_json(clone / "configs/train.json", widths=[8, 8, 8, 8])
    with pytest.raises(gliofuse.GliofuseError, match=r"train.json builds its network with \[8, 8, 8, 8\]"):
        gliofuse.release(tmp_path / "zips", clone)
    assert not (tmp_path / "zips").exists()


def test_a_folder_that_is_no_bundle_is_refused(tmp_path):
    with pytest.raises(gliofuse.GliofuseError, match="lacks LICENSE"):
        gliofuse.release(tmp_path, tmp_path)
