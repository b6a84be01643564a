import csv
import errno
import json
import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import torch

import gliofuse
from gliofuse import CasesFailedError, GliofuseError
from gliofuse.cli import main
from gliofuse.inferers import TunedInferer
from gliofuse.phantom import write_phantom


def voxels(path):
    return np.asarray(nib.load(path).dataobj)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def masks(phantoms, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    gliofuse.segment(phantoms, folder, model=trained)
    return folder


@pytest.fixture
def data(phantoms, tmp_path):
    return shutil.copytree(phantoms, tmp_path / "data")


def test_all_three_interfaces_give_the_same_files_and_name_the_weights(
    masks, phantoms, trained, bundle_run, tmp_path, capsys
):
    assert main(["segment", str(phantoms), "-o", str(tmp_path / "command"), "--model", str(trained)]) == 0
    run = bundle_run(
        "inference", ["inference.json"], cwd=tmp_path, dataset_dir=phantoms, output_dir="bundle", model=trained
    )
    assert outputs(tmp_path / "command") == outputs(tmp_path / "bundle") == outputs(masks)
    assert "multiview (run, model.pt, SHA-256" in run.stderr
    assert "multiview (run, model.pt, SHA-256" in capsys.readouterr().err


def test_the_table_has_the_masks_volumes(masks):
    for case, row in table(masks / "volumes.csv").items():
        counts = np.bincount(voxels(masks / f"{case}.nii.gz").ravel()) / 1000
        assert [float(row[f"{name}_ml"]) for name in ("necrosis", "oedema", "et")] == pytest.approx(counts[1:])
        assert float(row["wt_ml"]) == pytest.approx(counts[1:].sum())


@pytest.mark.parametrize(("scheme", "values"), [("brats2021", [0, 1, 2, 4]), ("decathlon", [0, 2, 1, 3])])
def test_other_schemes_score_the_same(scheme, values, masks, phantoms, trained, tmp_path):
    gliofuse.segment(phantoms / "p0", tmp_path, model=trained, output_scheme=scheme)
    np.testing.assert_array_equal(voxels(tmp_path / "p0.nii.gz"), np.take(values, voxels(masks / "p0.nii.gz")))
    scores = [gliofuse.evaluate(each / "p0.nii.gz", phantoms / "p0", tmp_path / "s") for each in (tmp_path, masks)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("change", ["times 100", "z-scored", "NaN outside", "constant background"])
def test_other_intensity_scales_give_the_same_mask(change, masks, phantoms, trained, tmp_path):
    files = {}
    for name in ("t1", "t1c", "t2", "flair"):
        image = voxels(phantoms / f"p0/p0_{name}.nii.gz").astype(np.float32)
        brain = image != 0
        z_scores = (image - image[brain].mean()) / image[brain].std()
        image = {
            "times 100": image * 100,
            "z-scored": z_scores * brain,
            "NaN outside": np.where(brain, image, np.nan),
            "constant background": z_scores,
        }[change]
        files[name] = tmp_path / f"x_{name}.nii"
        nib.Nifti1Image(image, np.eye(4)).to_filename(files[name])
    gliofuse.segment(files, tmp_path / "out", model=trained)
    assert str(tmp_path) not in (tmp_path / "out/report.html").read_text()
    assert np.count_nonzero(voxels(tmp_path / "out/x.nii.gz") != voxels(masks / "p0.nii.gz")) <= 2


def test_probabilities_and_uncertainty_lie_on_the_masks_grid(masks, phantoms, trained, tmp_path):
    gliofuse.segment(phantoms / "p1", tmp_path, model=trained)
    gliofuse.segment(phantoms / "p1", tmp_path, model=trained, save_probabilities=True, save_uncertainty=True)
    mask, probabilities = voxels(masks / "p1.nii.gz"), voxels(tmp_path / "probabilities/p1.nii.gz")
    np.testing.assert_array_equal(1 - probabilities[..., 0] > 0.4, mask > 0)
    np.testing.assert_array_equal(probabilities[..., [1, 3]].sum(axis=-1) > 0.4, np.isin(mask, [1, 3]))
    np.testing.assert_allclose(probabilities.sum(axis=-1), 1, atol=1e-5)
    doubt = voxels(tmp_path / "uncertainty/p1.nii.gz")
    assert doubt[probabilities.max(axis=-1) < 0.7].mean() > 10 * doubt.mean() > 0


def test_an_ensembles_probabilities_are_the_mean_of_its_members(phantoms, trained, tmp_path):
    def probabilities(name, model):
        gliofuse.segment(phantoms / "p0", tmp_path / name, model=model, save_probabilities=True)
        return voxels(tmp_path / name / "probabilities/p0.nii.gz")

    run, multiview, dualtrans = (probabilities(str(i), m) for i, m in enumerate([trained, "multiview", "dualtrans"]))
    np.testing.assert_allclose(probabilities("list", [trained, "multiview"]), (run + multiview) / 2, atol=1e-6)
    np.testing.assert_allclose(probabilities("shipped", "ensemble"), (dualtrans + multiview) / 2, atol=1e-6)


def test_a_batch_finishes_its_good_cases_and_lists_the_bad(data, masks, trained, tmp_path, capsys):
    (data / "p1/p1_t2.nii.gz").unlink()
    (data / "p3/p3_t1.nii.gz").write_bytes((data / "p3/p3_t1.nii.gz").read_bytes()[:5000])
    assert main(["segment", str(data), "-o", str(tmp_path / "out"), "--model", str(trained)]) == 3
    message = capsys.readouterr().err.split("gliofuse: ")[1]
    assert [line[:5] for line in message.splitlines()] == ["2 of ", "  p1:", "  p3:"]
    assert [case for case, row in table(tmp_path / "out/volumes.csv").items() if row["failure"]] == ["p1", "p3"]
    assert all(outputs(tmp_path / "out")[f"p{i}.nii.gz"] == outputs(masks)[f"p{i}.nii.gz"] for i in (0, 2, 4))


def test_an_interrupted_batch_goes_on_where_it_stopped(masks, phantoms, trained, monkeypatch, tmp_path):
    calls, with_views = [], TunedInferer.with_views

    def interrupted_once(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return with_views(*arguments)

    monkeypatch.setattr(TunedInferer, "with_views", interrupted_once)
    command = ["segment", str(phantoms), "-o", str(tmp_path), "--model", str(trained)]
    assert (main(command), main(command), len(calls)) == (130, 0, 6)
    assert outputs(tmp_path) == outputs(masks)


def test_a_case_that_runs_out_of_memory_fails_alone(phantoms, trained, monkeypatch, tmp_path):
    calls, with_views = iter(range(5)), TunedInferer.with_views

    def short_once(*arguments):
        if next(calls) == 1:
            raise torch.OutOfMemoryError("tried to allocate 1 TB")
        return with_views(*arguments)

    monkeypatch.setattr(TunedInferer, "with_views", short_once)
    with pytest.raises(CasesFailedError, match=r"1 of 5 cases failed:\n  p1: Out of memory"):
        gliofuse.segment(phantoms, tmp_path, model=trained)


def test_files_named_after_two_patients_are_no_case(phantoms, trained, tmp_path):
    files = {name: phantoms / f"p0/p0_{name}.nii.gz" for name in ("t1", "t1c", "t2")}
    files["flair"] = phantoms / "p1/p1_flair.nii.gz"
    with pytest.raises(GliofuseError, match=r"p1_flair.nii.gz: is named after another case"):
        gliofuse.segment(files, tmp_path / "out", model=trained)
    for name, path in files.items():
        shutil.copy(path, tmp_path / f"{name}_{path.parent.name}.nii.gz")
    with pytest.raises(CasesFailedError, match=r"flair_p1.nii.gz: its name ends unlike"):
        gliofuse.segment(tmp_path, tmp_path / "out", model=trained)


def test_pre_and_post_may_name_the_exam(masks, phantoms, trained, tmp_path):
    for exam, case in {"a_pre": "p0", "a_post": "p1"}.items():
        for name in ("t1", "t1c", "t2", "flair"):
            shutil.copy(phantoms / case / f"{case}_{name}.nii.gz", tmp_path / f"{exam}_{name}.nii.gz")
    gliofuse.segment(tmp_path, tmp_path / "out", model=trained)
    np.testing.assert_array_equal(voxels(tmp_path / "out/a_pre.nii.gz"), voxels(masks / "p0.nii.gz"))
    np.testing.assert_array_equal(voxels(tmp_path / "out/a_post.nii.gz"), voxels(masks / "p1.nii.gz"))


def test_a_full_disk_leaves_no_part_of_a_file(masks, phantoms, trained, monkeypatch, tmp_path):
    writes = iter(range(6))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(GliofuseError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        gliofuse.segment(phantoms, tmp_path, model=trained)
    assert outputs(tmp_path).items() < outputs(masks).items()
    gliofuse.segment(phantoms, tmp_path, model=trained)
    assert outputs(tmp_path) == outputs(masks)


def test_a_mask_is_made_again_when_its_files_change_and_goes_when_they_break(data, masks, trained, tmp_path):
    gliofuse.segment(data / "p0", tmp_path / "out", model=trained)
    write_phantom(data / "p0", (48, 56, 40), seed=1)
    gliofuse.segment(data / "p0", tmp_path / "out", model=trained)
    np.testing.assert_array_equal(voxels(tmp_path / "out/p0.nii.gz"), voxels(masks / "p1.nii.gz"))
    (data / "p0/p0_t1.nii.gz").write_text("broken")
    with pytest.raises(CasesFailedError):
        gliofuse.segment(data / "p0", tmp_path / "out", model=trained)
    assert not (tmp_path / "out/p0.nii.gz").exists()
    np.testing.assert_array_equal(voxels(tmp_path / "out/.gliofuse/outdated/p0.nii.gz"), voxels(masks / "p1.nii.gz"))


def test_masks_of_other_weights_or_of_a_namesake_are_replaced_only_on_request(
    masks, phantoms, trained, tmp_path, capsys
):
    out = shutil.copytree(masks, tmp_path / "out")
    with pytest.raises(GliofuseError, match="made with weights = "):
        gliofuse.segment(phantoms / "p0", out)
    assert outputs(out) == outputs(masks)
    with pytest.raises(CasesFailedError, match="made from other files"):
        gliofuse.segment(write_phantom(tmp_path / "p0", (48, 56, 40), seed=9), out, model=trained)
    assert outputs(out)["p0.nii.gz"] == outputs(masks)["p0.nii.gz"]
    assert len(table(out / "volumes.csv")) == 5

    gliofuse.segment(phantoms / "p0", out, overwrite=True)
    assert outputs(out)["p0.nii.gz"] != outputs(masks)["p0.nii.gz"]
    assert list(table(out / "volumes.csv")) == ["p0"]
    gliofuse.evaluate(out, phantoms, tmp_path / "scores")
    assert "come from 2 different weights" in capsys.readouterr().err


def test_inputs_corrected_masks_and_users_tables_are_never_overwritten(data, trained):
    case = data / "p0"
    (case / ".download.1.part").write_text("another program's")
    inputs = outputs(case)
    for _ in range(2):
        gliofuse.segment(case, case, model=trained)
    assert inputs.items() < outputs(case).items()

    image = nib.load(case / "p0.nii.gz")
    corrected = np.asarray(image.dataobj).copy()
    corrected[20, 20, 20] ^= 1
    nib.Nifti1Image(corrected, image.affine, image.header).to_filename(case / "p0.nii.gz")
    with pytest.raises(CasesFailedError, match="never replaced"):
        gliofuse.segment(case, case, model=trained, overwrite=True)
    np.testing.assert_array_equal(voxels(case / "p0.nii.gz"), corrected)

    annotated = (case / "volumes.csv").read_bytes().replace(b"\r\n", b",checked\r\n")
    (case / "volumes.csv").write_bytes(annotated)
    with pytest.raises(GliofuseError, match="not as gliofuse wrote it"):
        gliofuse.segment(case, case, model=trained)
    assert (case / "volumes.csv").read_bytes() == annotated


@pytest.mark.parametrize("name", ["$print('ran')", "@model", "%model", "=1+1", "<b>x", "é ü, 2021", "a@#b#c"])
def test_names_stay_text(name, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_phantom(Path(name), (48, 56, 40))
    shutil.copytree(trained, f"{name} run")
    assert main(["segment", name, "-o", f"{name} out", "--model", f"{name} run"]) == 0
    assert Path(f"{name} out/{name}.nii.gz").exists()
    assert list(table(Path(f"{name} out/volumes.csv"))) == [f"'{name}" if name[0] in "=@" else name]
    assert "<b>x" not in Path(f"{name} out/report.html").read_text()


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"backbone": "$__import__('pathlib').Path('ran').touch()"}, "'backbone'"),
        ({"_target_": "os.system"}, "no setting '_target_'"),
        ({"widths": [10**6, 10**6]}, "'widths'"),
        ({"widths": [24, 64]}, "do not fit the network"),
        ({"format": 2}, "has format 2"),
        ({"pickle": Payload()}, "never loaded"),
    ],
)
def test_a_run_folder_from_elsewhere_is_only_data(change, message, phantoms, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(trained, tmp_path / "run")
    settings = json.loads((run / "settings.json").read_text())
    if "pickle" in change:
        torch.save(change, run / "model.pt")
    else:
        (settings if "format" in change else settings["architecture"]).update(change)
    (run / "settings.json").write_text(json.dumps(settings))
    with pytest.raises(GliofuseError, match=message):
        gliofuse.segment(phantoms, "out", model=run)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_the_demo_finds_the_synthetic_tumour_with_the_shipped_weights(tmp_path):
    assert main(["demo", "-o", str(tmp_path / "out")]) == 0
    (result,) = gliofuse.evaluate(tmp_path / "out", write_phantom(tmp_path / "synthetic"), tmp_path / "scores")
    assert min(result["scores"][f"dice_{region}"] for region in ("wt", "tc", "et")) > 0.85
