"""The bundle, used step by step as MONAI Label 0.8.5 uses it. test_monai_label.py has the real server."""

import json

import monai.bundle
import nibabel as nib
import numpy as np
import pytest
import torch

import gliofuse
from gliofuse.ecosystem.validate import scripts_of


def infer(bundle, image, weights="model.pt"):
    """Only four ids are used, each with a `scripts` imported afresh."""
    parser = monai.bundle.ConfigParser()
    parser.read_config(bundle / "configs/inference.json")
    parser.config.update(bundle_root=str(bundle), device="cpu", use_click=False)

    def part(id):
        with scripts_of(bundle):
            return parser.get_parsed_content(id)

    network = part("network_def")
    network.load_state_dict(torch.load(bundle / "models" / weights), strict=False)
    data = {"image": str(image.resolve()), "model": bundle.name, "device": "cpu"}
    for transform in part("preprocessing").transforms:
        data = transform(data)
    data["pred"] = part("inferer")(data["image"][None], network.eval())[0]
    for transform in part("postprocessing").transforms:
        data = transform(data)
    return data


def train(bundle, studies, train_ids, validation_ids):
    """With Slicer's empty run id, which evaluates every item of the config in turn."""

    def items(ids):
        names = [f"{id}.nii.gz" for id in ids]
        return [{"image": str((studies / n).resolve()), "label": str(studies / "labels/final" / n)} for n in names]

    config = bundle / "configs/train.json"
    loader = {
        "_target_": "CheckpointLoader",
        "load_path": str(bundle / "models/model.pt"),
        "load_dict": {"model": "$@network"},
        "strict": False,
    }
    overrides = {
        "bundle_root": str(bundle),
        "device": "cpu",
        "train#trainer#max_epochs": 1,
        "train#dataset#data": items(train_ids),
        "validate#dataset#data": items(validation_ids),
        "train#handlers": [loader, *json.loads(config.read_text())["train"]["handlers"]],
    }
    with scripts_of(bundle):
        monai.bundle.run(run_id="", config_file=str(config), **overrides)


@pytest.fixture(scope="module")
def studies(phantoms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    gliofuse.studies(phantoms, folder)
    return folder


def test_inference_gives_the_commands_mask_and_volumes(downloads, bundle_and_model, studies, phantoms, tmp_path):
    name, model = bundle_and_model
    answer = infer(downloads / name, studies / "p0.nii.gz")
    [result] = gliofuse.segment(phantoms / "p0", tmp_path, model=model)
    mask = nib.load(tmp_path / "p0.nii.gz")
    assert answer["pred"].any() and np.array_equal(answer["pred"], mask.get_fdata())
    assert np.array_equal(answer["image_meta_dict"]["original_affine"], mask.affine)
    assert json.loads(json.dumps(answer["result"]))["volumes"] == result["volumes"]


def test_training_leaves_finetuned_weights_beside_the_shipped(bundle_copy, bundle_and_model, studies, edit_json):
    name, model = bundle_and_model
    bundle = bundle_copy(name)
    shipped = torch.load(bundle / "models/model.pt")
    edit_json(bundle / "configs/train.json", steps_per_epoch=2, batch_size=3, patch_size=[32, 32, 32])
    train(bundle, studies, ["p0", "p1"], ["p2"] if model == "multiview" else [])

    [path] = (bundle / "models").glob("finetuned_*.pt")
    tuned, kept = torch.load(path), torch.load(bundle / "models/model.pt")
    assert all(torch.equal(kept[key], shipped[key]) for key in shipped)
    kernels = [key for key in shipped if shipped[key].ndim > 1]
    assert 0 < max((tuned[key] - shipped[key]).abs().max() for key in kernels) < 0.01
    assert all(torch.equal(tuned[key], shipped[key]) for key in shipped if "running_" in key)
    assert infer(bundle, studies / "p0.nii.gz", path.name)["pred"].any()
