"""Both bundles on a real MONAI Label server. Opt-in, since its environment is large: see docs/monai.md."""

import email
import gzip
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import nibabel as nib
import numpy as np
import pytest
import torch

import gliofuse
from gliofuse.brats import SEQUENCES
from gliofuse.cases import find_cases
from gliofuse.metrics import dice_scores

ENVIRONMENT, CASE = os.environ.get("GLIOFUSE_LABEL_ENV"), os.environ.get("GLIOFUSE_LABEL_CASE")
BUNDLES = {"gliofuse": "multiview", "gliofuse_dualtrans": "dualtrans"}

pytestmark = pytest.mark.skipif(
    not (ENVIRONMENT and CASE),
    reason="set GLIOFUSE_LABEL_ENV to MONAI Label's environment, and GLIOFUSE_LABEL_CASE to a real case's folder",
)


class Server:
    """A client for the server, with its folders."""

    def __init__(self, folder, port):
        self.url = f"http://127.0.0.1:{port}"
        self.bundles, self.studies, self.log = folder / "apps/monaibundle/model", folder / "studies", folder / "log"

    def get(self, path):
        with urlopen(self.url + path, timeout=60) as response:
            return json.load(response)

    def infer(self, name, image=None, upload=None, **params):
        """The mask and the JSON, for the id of a study or for an uploaded file."""
        fields = {'name="params"': json.dumps(params).encode()}
        if upload:
            fields[f'name="file"; filename="{upload.name}"'] = upload.read_bytes()
        body = b"".join(
            f"--gliofuse\r\nContent-Disposition: form-data; {field}\r\n\r\n".encode() + content + b"\r\n"
            for field, content in fields.items()
        )
        url = f"{self.url}/infer/{name}?{urlencode({'image': image or '', 'output': 'all'})}"
        request = Request(url, body + b"--gliofuse--\r\n", {"Content-Type": "multipart/form-data; boundary=gliofuse"})
        with urlopen(request, timeout=600) as response:
            heading = f"Content-Type: {response.headers['Content-Type']}\r\n\r\n".encode()
            parts = email.message_from_bytes(heading + response.read()).get_payload()
        result, mask = (part.get_payload(decode=True) for part in parts)
        return nib.Nifti1Image.from_bytes(gzip.decompress(mask)), json.loads(result)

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
    folder = tmp_path_factory.mktemp("label")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = Server(folder, port)
    programs = Path(ENVIRONMENT).absolute() / "bin"
    variables = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "MLFLOW_DISABLE_TELEMETRY": "true"}
    within = {"cwd": folder, "env": os.environ | variables}

    subprocess.run(
        ["monailabel", "apps", "--download", "--name", "monaibundle", "--output", "apps"], check=True, **within
    )
    for name in BUNDLES:
        download = f"python -m monai.bundle download --name {name} --url {release_url}/{name}.zip --bundle_dir"
        subprocess.run([*download.split(), server.bundles], check=True, **within)
        edit_json(server.bundles / name / "configs/train.json", steps_per_epoch=3)

    gliofuse.studies([CASE, phantoms / "p0"], server.studies)
    scans = [nib.load(case.images[sequence].path) for sequence in SEQUENCES]
    stack = np.stack([scan.get_fdata(dtype=np.float32) for scan in scans], axis=-1)
    nib.save(nib.Nifti1Image(stack, scans[0].affine), server.studies / "stack.nii.gz")
    (server.studies / "dataset.json").write_text(json.dumps({"channel_names": dict(enumerate(SEQUENCES))}))

    start = f"monailabel start_server --app apps/monaibundle --studies studies --host 127.0.0.1 --port {port}"
    start += f" --conf models {','.join(BUNDLES)} --conf zoo_source local --conf sam2 false"
    with server.log.open("w") as log:
        process = subprocess.Popen(start.split(), stdout=log, stderr=log, start_new_session=True, **within)
    try:
        deadline = time.monotonic() + 300
        while True:
            assert process.poll() is None and time.monotonic() < deadline, server.log.read_text()[-5000:]
            with suppress(OSError):
                server.get("/info/")
                break
            time.sleep(1)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize("name", BUNDLES)
def test_info_has_the_label_names(server, name):
    info = server.get("/info/")
    assert info["models"][name]["labels"] == {"necrosis": 1, "oedema": 2, "enhancing tumour": 3}
    assert name in info["trainers"]


@pytest.mark.parametrize("name", BUNDLES)
def test_infer_agrees_with_the_command(server, name, case, tmp_path, capsys):
    [expected] = gliofuse.segment(CASE, tmp_path, model=BUNDLES[name])
    ours = nib.load(tmp_path / f"{case.id}.nii.gz")
    for kind, source in {
        "four files": {"image": case.id},
        "a 4D file": {"image": "stack"},
        "a 4D upload": {"upload": server.studies / "stack.nii.gz", "channels": SEQUENCES},
    }.items():
        began = time.monotonic()
        mask, result = server.infer(name, **source)
        seconds = time.monotonic() - began
        dice = min(dice_scores(np.asarray(mask.dataobj), np.asarray(ours.dataobj)).values())
        with capsys.disabled():
            print(f"\n{name}, {kind}: /infer took {seconds:.1f} s, lowest Dice with the command {dice:.5f}", end="")
        assert expected["volumes"]["wt_ml"] > 0 and dice >= 0.999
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
