"""Both bundles on a real MONAI Label server. Opt-in, since its environment is large: see docs/monai.md."""

import json
import os
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import nibabel as nib
import numpy as np
import pytest
import torch

import gliofuse
from gliofuse.benchmarks.label_server import LabelServer
from gliofuse.brats import SEQUENCES
from gliofuse.cases import find_cases
from gliofuse.metrics import dice_scores

ENVIRONMENT, CASE = os.environ.get("GLIOFUSE_LABEL_ENV"), os.environ.get("GLIOFUSE_LABEL_CASE")
BUNDLES = {"gliofuse": "multiview", "gliofuse_dualtrans": "dualtrans"}

pytestmark = pytest.mark.skipif(
    not (ENVIRONMENT and CASE),
    reason="set GLIOFUSE_LABEL_ENV to MONAI Label's environment, and GLIOFUSE_LABEL_CASE to a real case's folder",
)


class Server(LabelServer):
    def train(self, name, **params):
        """The file of weights that the training added."""
        models = self.bundles / name / "models"
        before = set(models.glob("*.pt"))
        body = json.dumps({"max_epochs": 1, **params}).encode()
        urlopen(Request(f"{self.url}/train/{name}", body, {"Content-Type": "application/json"})).close()
        deadline = time.monotonic() + 600
        while (status := self.get("/train/")["status"]) in ("SUBMITTED", "RUNNING") and time.monotonic() < deadline:
            time.sleep(1)
        assert status == "DONE", self.log.read_text()[-5000:]
        [added] = set(models.glob("*.pt")) - before
        return added


@pytest.fixture(scope="module")
def case():
    return find_cases([Path(CASE)]).cases[0]


@pytest.fixture(scope="module")
def server(release_url, case, phantoms, edit_json, tmp_path_factory):
    server = Server(Path(ENVIRONMENT), tmp_path_factory.mktemp("label"))
    for name in BUNDLES:
        server.install(f"{release_url}/{name}.zip", name)
        edit_json(server.bundles / name / "configs/train.json", steps_per_epoch=3)

    gliofuse.studies([CASE, phantoms / "p0"], server.studies)
    scans = [nib.load(case.images[sequence].path) for sequence in SEQUENCES]
    stack = np.stack([scan.get_fdata(dtype=np.float32) for scan in scans], axis=-1)
    nib.save(nib.Nifti1Image(stack, scans[0].affine), server.studies / "stack.nii.gz")
    (server.studies / "dataset.json").write_text(json.dumps({"channel_names": dict(enumerate(SEQUENCES))}))

    with server.running():
        yield server


@pytest.mark.parametrize("name", BUNDLES)
def test_info_has_the_label_names(server, name):
    info = server.get("/info/")
    assert info["models"][name]["labels"] == {"necrosis": 1, "oedema": 2, "enhancing tumour": 3}
    assert name in info["trainers"]


@pytest.mark.parametrize("name", BUNDLES)
def test_infer_agrees_with_the_command(server, name, case, tmp_path):
    [expected] = gliofuse.segment(CASE, tmp_path, model=BUNDLES[name])
    ours = nib.load(tmp_path / f"{case.id}.nii.gz")
    for kind, source in {
        "four files": {"image": case.id},
        "a 4D file": {"image": "stack"},
        "a 4D upload": {"upload": server.studies / "stack.nii.gz", "channels": SEQUENCES},
    }.items():
        mask, result = server.infer(name, **source)
        dice = min(dice_scores(np.asarray(mask.dataobj), np.asarray(ours.dataobj)).values())
        assert expected["volumes"]["wt_ml"] > 0 and dice >= 0.999, kind
        assert np.allclose(mask.affine, ours.affine, atol=1e-4)
        assert result["volumes"] == pytest.approx(expected["volumes"], rel=0.01)


def test_one_uploaded_sequence_is_refused(server, case):
    with pytest.raises(HTTPError):
        server.infer("gliofuse", upload=case.images["t1c"].path)
    server.get("/info/")  # The refusal is logged after its answer, and before the next.
    assert "is one 3D volume" in server.log.read_text()


@pytest.mark.parametrize(
    ("name", "request_of_viewer"),
    [
        ("gliofuse", {"run_id": "", "tracking": "None"}),
        ("gliofuse", {"tracking": "mlflow", "val_split": 0.5}),
        ("gliofuse_dualtrans", {"run_id": "", "tracking": "mlflow"}),
    ],
)
def test_train_finetunes_on_two_cases_and_keeps_the_shipped_weights(server, name, request_of_viewer, case):
    shipped = server.bundles / name / "models/model.pt"
    content = shipped.read_bytes()
    before, _ = server.infer(name, case.id)
    added = server.train(name, **request_of_viewer)

    assert shipped.read_bytes() == content
    start, tuned = torch.load(shipped), torch.load(added)
    assert 0 < max((tuned[key] - start[key]).abs().max() for key in start if start[key].ndim > 1) < 0.01
    after, _ = server.infer(name, case.id, model_filename=added.name)
    assert not np.array_equal(after.dataobj, before.dataobj)
    assert dice_scores(np.asarray(after.dataobj), np.asarray(before.dataobj))["dice_wt"] > 0.8
