"""The release zips, and bundles downloaded from them."""

import functools
import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest
from monai.bundle import download

import gliofuse

ROOT = Path(__file__).parents[2]
BUNDLES = {"gliofuse": "multiview", "gliofuse_dualtrans": "dualtrans"}


@pytest.fixture(scope="session")
def zips(tmp_path_factory):
    return gliofuse.release(tmp_path_factory.mktemp("zips"), ROOT)


@pytest.fixture(scope="session")
def release_url(zips):
    """Where a loopback server offers the zips."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=zips[0].parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def downloads(release_url, tmp_path_factory):
    """A folder with both bundles. Tests that change a bundle take `bundle_copy`."""
    folder = tmp_path_factory.mktemp("downloads")
    for name in BUNDLES:
        download(name, bundle_dir=folder, url=f"{release_url}/{name}.zip", progress=False)
    return folder


@pytest.fixture(params=BUNDLES.items(), ids=BUNDLES)
def bundle_and_model(request):
    """Each bundle's name, with that of its default model."""
    return request.param


@pytest.fixture
def bundle_copy(downloads, tmp_path):
    def copy(name="gliofuse"):
        return shutil.copytree(downloads / name, tmp_path / name)

    return copy


@pytest.fixture(scope="session")
def edit_json():
    def edit(path, **changes):
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit
