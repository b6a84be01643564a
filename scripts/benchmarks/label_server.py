"""A real MONAI Label server on this machine, and a client for it."""

import email
import gzip
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import nibabel as nib

PATIENCE = 600
"""Seconds."""


class LabelServer:
    """Its app, studies and log lie in `folder`. `environment` is a virtual environment with MONAI Label in it."""

    def __init__(self, environment: Path, folder: Path) -> None:
        self.bundles, self.studies, self.log = folder / "apps/monaibundle/model", folder / "studies", folder / "log"
        path = f"{environment.absolute() / 'bin'}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}
        self._within: dict[str, Any] = {"cwd": folder, "env": variables}
        folder.mkdir(parents=True, exist_ok=True)
        self._call("monailabel apps --download --name monaibundle --output apps")

    def install(self, url: str, name: str) -> None:
        """Download a release zip into the app."""
        self._call(f"python -m monai.bundle download --name {name} --url {url} --bundle_dir apps/monaibundle/model")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Serve the installed bundles on a free port of 127.0.0.1."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        names = ",".join(path.name for path in self.bundles.iterdir() if (path / "configs").is_dir())
        start = f"monailabel start_server --app apps/monaibundle --studies studies --host 127.0.0.1 --port {port}"
        start += f" --conf models {names} --conf zoo_source local --conf sam2 false"
        with self.log.open("w") as log:
            process = subprocess.Popen(start.split(), stdout=log, stderr=log, start_new_session=True, **self._within)
        try:
            deadline = time.monotonic() + PATIENCE
            while not self._answers():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"MONAI Label did not start:\n{self.log.read_text()[-5000:]}")
                time.sleep(1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def get(self, path: str) -> Any:
        """The JSON at `path`."""
        with urlopen(self.url + path, timeout=PATIENCE) as response:
            return json.load(response)

    def infer(
        self, name: str, image: str = "", upload: Path | None = None, **params: Any
    ) -> tuple[nib.Nifti1Image, dict]:
        """The mask and the JSON of the bundle `name`, for the id of a study or for an uploaded file."""
        fields = {'name="params"': json.dumps(params).encode()}
        if upload:
            fields[f'name="file"; filename="{upload.name}"'] = upload.read_bytes()
        body = b"".join(
            f"--gliofuse\r\nContent-Disposition: form-data; {field}\r\n\r\n".encode() + content + b"\r\n"
            for field, content in fields.items()
        )
        url = f"{self.url}/infer/{name}?{urlencode({'image': image, 'output': 'all'})}"
        request = Request(url, body + b"--gliofuse--\r\n", {"Content-Type": "multipart/form-data; boundary=gliofuse"})
        with urlopen(request, timeout=PATIENCE) as response:
            heading = f"Content-Type: {response.headers['Content-Type']}\r\n\r\n".encode()
            parts = cast(list, email.message_from_bytes(heading + response.read()).get_payload())
        result, mask = (part.get_payload(decode=True) for part in parts)
        return nib.Nifti1Image.from_bytes(gzip.decompress(mask)), json.loads(result)

    def _answers(self) -> bool:
        with suppress(OSError):
            return bool(self.get("/info/"))
        return False

    def _call(self, command: str) -> None:
        subprocess.run(command.split(), check=True, stdout=subprocess.DEVNULL, **self._within)
