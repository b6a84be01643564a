import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import gliofuse

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(downloads, tmp_path_factory):
    """Built from a tree with the litter that use leaves in it."""
    tree = shutil.copytree(downloads / "gliofuse", tmp_path_factory.mktemp("wheel") / "tree")
    shutil.copy(ROOT / "pyproject.toml", tree)
    for litter in ("models/finetuned_1.pt", "models/model.ts", "scripts/scan.nii.gz"):
        (tree / litter).write_text("private")
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    run = subprocess.run([sys.executable, "-c", build], cwd=tree, capture_output=True, text=True)
    assert run.returncode == 0 and "Warning" not in run.stderr, run.stderr
    return zipfile.ZipFile(next(tree.glob("dist/*.whl")))


def test_the_wheel_holds_the_bundle_under_one_name_and_nothing_else(wheel, zips):
    bundled = [Path(name).parts[1:] for name in zipfile.ZipFile(zips[0]).namelist()]
    expected = {"/".join(["gliofuse", *parts[1:]]) for parts in bundled if parts[0] == "scripts"}
    expected |= {"/".join(["gliofuse", *parts]) for parts in bundled if parts[0] in ("configs", "models")}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_trains_and_segments_beside_a_rival_scripts_package(wheel, phantoms, small, tmp_path):
    wheel.extractall(tmp_path / "site")
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/__init__.py").write_text("raise ImportError('the rival was imported')")
    program = f"""import gliofuse
print(gliofuse.__file__)
gliofuse.train({str(phantoms)!r}, "run", epochs=1, steps_per_epoch=2, **{small})
gliofuse.segment({str(phantoms / "p0")!r}, "masks")"""
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith(str(tmp_path / "site"))
    assert all((tmp_path / name).exists() for name in ("run/model.pt", "masks/p0.nii.gz", "masks/report.html"))


def test_the_wheels_benchmark_can_run_monais_command(wheel, phantoms, tmp_path):
    wheel.extractall(tmp_path / "site")
    program = f"""from pathlib import Path
from gliofuse.benchmarks.interfaces import bundle_run_cost
bundle_run_cost(Path({str(phantoms / "p0")!r}), "cpu", Path("timed").absolute())"""
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "timed/masks/p0.nii.gz").exists()


def test_the_metadata_has_the_packages_version_and_requirements():
    metadata = json.loads((ROOT / "configs/metadata.json").read_text())
    assert metadata["version"] == gliofuse.__version__
    minimums = metadata["required_packages_version"] | {
        "monai": metadata["monai_version"],
        "numpy": metadata["numpy_version"],
        "torch": metadata["pytorch_version"],
    }
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {f"{name}>={version}" for name, version in minimums.items()} == set(declared)
