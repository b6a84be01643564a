import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from monai.data import load_net_with_metadata

import gliofuse
from gliofuse.cli import main
from gliofuse.networks import build_network
from gliofuse.phantom import make_phantom
from gliofuse.runs import open_weights
from gliofuse.transforms.loading import z_scored

both_models = pytest.mark.parametrize("model", ["multiview", "dualtrans"])


def image_of(shape):
    images, _ = make_phantom(shape)
    return torch.from_numpy(np.stack([z_scored(image.astype(np.float32)) for image in images.values()]))[None]


def assert_is_plain_output(probabilities, model, image):
    weights = open_weights(model)
    with torch.no_grad():
        plain = weights.load_into(build_network(weights.architecture)).eval()(image)
    torch.testing.assert_close(probabilities, plain, atol=1e-4, rtol=0)
    assert plain.argmax(dim=1).any() and torch.equal(probabilities.argmax(dim=1), plain.argmax(dim=1))


@both_models
def test_torchscript_gives_the_plain_mask_at_any_size(model, tmp_path):
    network, metadata, extras = load_net_with_metadata(gliofuse.export(tmp_path, model), "cpu", ["settings.json"])
    assert metadata["version"] == gliofuse.__version__
    assert json.loads(extras["settings.json"])["architecture"]["model"] == model
    for shape in [(48, 56, 40), (41, 35, 50)]:
        with torch.no_grad():
            assert_is_plain_output(network(image_of(shape)), model, image_of(shape))


@both_models
def test_onnx_gives_the_plain_mask(model, tmp_path):
    assert main(["export", "-o", str(tmp_path), "--model", model, "--format", "onnx", "--shape", "48,56,40"]) == 0
    [path] = tmp_path.iterdir()
    assert str(Path(gliofuse.__file__).parent).encode() not in path.read_bytes()
    image = image_of((48, 56, 40))
    [probabilities] = onnxruntime.InferenceSession(path).run(["pred"], {"image": image.numpy()})
    assert_is_plain_output(torch.from_numpy(probabilities), model, image)


def test_onnx_without_its_packages_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(gliofuse.GliofuseError, match=r"needs onnxscript.*pip install"):
        gliofuse.export(tmp_path, format="onnx")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": (64, 64, 64)}, "takes any size"),
        ({"format": "onnx", "shape": (64, 64)}, "'shape' is"),
        ({"format": "tflite"}, "one of torchscript, onnx"),
        ({"model": "nowhere"}, "found no weights"),
    ],
)
def test_wrong_settings_are_refused(settings, message, tmp_path):
    with pytest.raises(gliofuse.GliofuseError, match=message):
        gliofuse.export(tmp_path, **settings)
    assert not any(tmp_path.iterdir())


def test_an_earlier_export_is_replaced_only_on_request(tmp_path):
    (tmp_path / "model.ts").write_text("earlier")
    with pytest.raises(gliofuse.GliofuseError, match="--overwrite"):
        gliofuse.export(tmp_path)
    assert gliofuse.export(tmp_path, overwrite=True).stat().st_size > 1000
