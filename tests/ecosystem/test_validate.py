import json

import pytest

import gliofuse
from gliofuse.cli import main


@pytest.fixture
def bundle(bundle_copy):
    """With one small overlay, for speed. `.ci/run` validates the whole repository."""
    folder = bundle_copy()
    for overlay in folder.glob("configs/*.yaml"):
        overlay.unlink()
    (folder / "configs/narrow.yaml").write_text("widths: [8, 8]\ndepths: [1, 1]\ndevice: cuda")
    return folder


@pytest.fixture
def schema(tmp_path):
    path = tmp_path / "schema.json"
    path.write_text(json.dumps({"type": "object", "properties": {"authors": {"type": "string"}}}))
    return path


def test_a_sound_bundle_passes_untouched_and_a_missing_schema_is_said(bundle, edit_json, tmp_path, capsys):
    edit_json(bundle / "configs/metadata.json", schema=(tmp_path / "unreachable.json").as_uri())
    before = {path for path in bundle.rglob("*") if "__pycache__" not in path.parts}
    outcomes = gliofuse.validate(bundle)
    assert outcomes.pop("verify_metadata") == "skipped"
    assert set(outcomes.values()) == {"passed"} and "every workflow builds with narrow.yaml" in outcomes
    assert "Give a copy with --schema" in capsys.readouterr().err
    assert {path for path in bundle.rglob("*") if "__pycache__" not in path.parts} == before


def test_every_fault_of_a_broken_bundle_is_named(bundle, schema, edit_json, capsys):
    configs = bundle / "configs"
    metadata = json.loads((configs / "metadata.json").read_text())
    metadata["network_data_format"]["outputs"]["pred"]["num_channels"] = 3
    edit_json(configs / "metadata.json", **metadata | {"authors": 7, "version": "9.0.0"})
    edit_json(configs / "evaluate.json", run=["$@validate#evaluatr.run()"])
    (configs / "inference.json").write_text((configs / "inference.json").read_text().replace("evaluator", "engine"))
    (configs / "mistyped.yaml").write_text("epoch: 3")
    (configs / "narrow.yaml").write_text("loss#_target_: scripts.losses.Missing")

    assert main(["validate", str(bundle), "--schema", str(schema)]) == 1
    said = capsys.readouterr().err
    for fault in [
        "add version 9.0.0 to the changelog",
        "verify_metadata: ValidationError: 7 is not of type 'string'",
        "verify_net_in_out: ValueError: output channel number",
        "inference.json: Property 'evaluator'",
        "train.json + evaluate.json: 'run' refers to '@validate::evaluatr'",
        "train.json + mistyped.yaml: There is no setting 'epoch' here. Did you mean 'epochs'?",
        "scripts.losses.Missing",
    ]:
        assert fault in said


def test_weights_of_the_other_model_fail(bundle, schema):
    (bundle / "configs/narrow.yaml").unlink()
    (bundle / "models/dualtrans/model.pt").replace(bundle / "models/model.pt")
    with pytest.raises(gliofuse.GliofuseError, match="ckpt_export: The weights do not fit"):
        gliofuse.validate(bundle, schema)


def test_a_mistyped_schema_path_is_refused(bundle, tmp_path):
    with pytest.raises(gliofuse.GliofuseError, match="no such file"):
        gliofuse.validate(bundle, tmp_path / "mistyped.json")
