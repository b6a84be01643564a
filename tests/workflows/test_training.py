import csv
import json
import shutil

import nibabel as nib
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gliofuse
from gliofuse import GliofuseError
from gliofuse.bundle import SHIPPED
from gliofuse.files import hold_folder
from gliofuse.pipelines import run_config
from gliofuse.training.trainer import Trainer


def history(run):
    with (run / "history.csv").open() as file:
        return [{name: float(value) for name, value in row.items() if value} for row in csv.DictReader(file)]


def checkpoint(run):
    return torch.load(run / "checkpoint.pt", weights_only=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def short(small):
    return {**small, "epochs": 3, "steps_per_epoch": 4, "val_interval": 1}


@pytest.fixture
def steps(monkeypatch):
    """Every step's number, learning rate and kind of batch. A test may set `steps.at[number]` to meddle with one."""

    class Steps(list):
        at = None

    seen, iteration = Steps(), Trainer._iteration
    seen.at = {}

    def watched(self, engine, batches):
        seen.at.pop(self.state.iteration, lambda batches: None)(batches)
        seen.append((self.state.iteration, self.optimizer.param_groups[0]["lr"], batches[0].kind))
        return iteration(self, engine, batches)

    monkeypatch.setattr(Trainer, "_iteration", watched)
    return seen


def interrupt(batches):
    raise KeyboardInterrupt


def test_a_short_training_learns_and_keeps_a_record(trained):
    rows = history(trained)
    assert [row["step"] for row in rows] == [50, 100, 150]
    assert rows[-1]["loss"] < rows[0]["loss"] / 2
    assert rows[-1]["mean_dice"] > 0.85
    assert checkpoint(trained)["best_metric"] == pytest.approx(max(row["mean_dice"] for row in rows), abs=1e-4)
    cases = json.loads((trained / "cases.json").read_text())
    assert (len(cases["train"]), len(cases["validation"])) == (4, 1)
    events = EventAccumulator(str(trained / "tensorboard")).Reload().Scalars("validation/mean_dice")
    assert [event.value for event in events] == pytest.approx([row["mean_dice"] for row in rows], abs=1e-4)
    assert (trained / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_resumed_training_equals_an_uninterrupted_one(phantoms, short, steps, tmp_path):
    whole = gliofuse.train(phantoms, tmp_path / "whole", **short)
    expected = list(steps)
    steps.clear()
    steps.at[7] = interrupt
    with pytest.raises(KeyboardInterrupt):
        gliofuse.train(phantoms, tmp_path / "parts", **short)
    parts = gliofuse.train(phantoms, tmp_path / "parts", **short)
    assert steps == expected[:6] + expected[4:]
    for name in ("model.pt", "latest.pt"):
        assert (parts / name).read_bytes() == (whole / name).read_bytes()

    before = contents(parts)
    gliofuse.train(phantoms, parts, **short)
    assert len(steps) == 14
    assert contents(parts) == before


def test_an_epoch_keeps_to_its_share_of_a_large_cohort(phantoms, short, steps, monkeypatch, tmp_path):
    drawn = []
    monkeypatch.setattr("gliofuse.training.dealers.CASES_PER_EPOCH", 2)
    steps.at = dict.fromkeys(range(1, 13), lambda batches: drawn.append(set(batches[0].cases)))
    gliofuse.train(phantoms, tmp_path, **short, folds=1)
    epochs = [set.union(*drawn[first : first + 4]) for first in (0, 4, 8)]
    assert [len(cases) for cases in epochs] == [2, 2, 2]
    assert len(set.union(*epochs)) > 2


def test_the_best_weights_outlive_a_worse_epoch(phantoms, short, monkeypatch, tmp_path):
    scores, kept = iter([0.2, 0.9, 0.5]), {}

    def scored(prediction, truth):
        if (latest := tmp_path / "latest.pt").exists():
            kept["latest"] = latest.read_bytes()
        return dict.fromkeys(["dice_wt", "dice_tc", "dice_et"], next(scores))

    monkeypatch.setattr("gliofuse.handlers.metrics.dice_scores", scored)
    gliofuse.train(phantoms, tmp_path, **short)
    assert (tmp_path / "model.pt").read_bytes() == kept["latest"] != (tmp_path / "latest.pt").read_bytes()


def test_a_budget_in_minutes_is_spent_once_across_a_resume(phantoms, small, steps, monkeypatch, tmp_path):
    clock = type("Clock", (), {"monotonic": staticmethod(lambda: 6.0 * len(steps))})
    monkeypatch.setattr("gliofuse.handlers.schedule.time", clock)
    settings = {**small, "minutes": 1, "steps_per_epoch": 4, "learning_rate": 0.01, "warmup": 0}
    steps.at[6] = interrupt
    with pytest.raises(KeyboardInterrupt):
        gliofuse.train(phantoms, tmp_path, **settings)
    gliofuse.train(phantoms, tmp_path, **settings)
    assert [number for number, _, _ in steps] == [1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10]
    assert [rate for _, rate, _ in steps] == pytest.approx([0.01 * (1 - (number - 1) / 10) for number, _, _ in steps])
    assert history(tmp_path)[-1].keys() >= {"mean_dice"}


@pytest.mark.parametrize(
    ("schedule", "shares"),
    [("halving", [1, 1, 0.5, 0.5, 0.25]), ("polynomial", [(1 - i / 5) ** 0.9 for i in range(5)])],
)
def test_the_papers_schedules(schedule, shares, phantoms, small, steps, tmp_path):
    settings = {"epochs": 5, "steps_per_epoch": 1, "schedule": schedule, "warmup": 0, "learning_rate": 1e-4}
    gliofuse.train(phantoms, tmp_path, **small, **settings, optimizer_name="adam", folds=1)
    assert [rate / 1e-4 for _, rate, _ in steps] == pytest.approx(shares)


def test_a_loss_that_is_not_finite_names_the_cases_and_spares_the_checkpoint(phantoms, short, steps, tmp_path):
    steps.at[6] = lambda batches: batches[0].images[0].fill_(float("inf"))
    with pytest.raises(GliofuseError, match=r"not finite at step 6, on p\d, p\d"):
        gliofuse.train(phantoms, tmp_path, **short)
    assert checkpoint(tmp_path)["iteration"] == 4
    assert all(tensor.isfinite().all() for tensor in checkpoint(tmp_path)["network"].values())


def test_a_checkpoint_resumes_in_float16(phantoms, short, steps, monkeypatch, tmp_path):
    steps.at[5] = interrupt
    with pytest.raises(KeyboardInterrupt):
        gliofuse.train(phantoms, tmp_path, **short | {"epochs": 2})
    monkeypatch.setattr("gliofuse.training.trainer.choose_dtype", lambda precision, device: torch.float16)
    assert checkpoint(gliofuse.train(phantoms, tmp_path, **short | {"epochs": 2}))["scaler"]["scale"] > 1


def test_a_fault_of_the_machine_is_a_plain_error(phantoms, short, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GliofuseError, match="Not a directory"):
        gliofuse.train(phantoms, tmp_path / "run", **short, cache_dir=tmp_path / "file/cache")


def test_the_fusion_terms_start_at_their_epoch(phantoms, short, steps, tmp_path):
    fusing = {"alpha": 0.5, "beta": 1, "fusion_start_epoch": 2, "fusion_patch_size": [16, 32, 24]}
    paper = {"backbone": "fcn", "shared_weights": False, "classes": 5, "sequences": ["t1c", "t2", "flair"]}
    gliofuse.train(phantoms, tmp_path / "run", **short, **fusing, **paper)
    assert [kind for _, _, kind in steps] == ["slices"] * 4 + ["fused volumes"] * 8

    shutil.copytree(phantoms / "p0", tmp_path / "p0", ignore=shutil.ignore_patterns("*_t1.nii.gz"))
    assert gliofuse.segment(tmp_path / "p0", tmp_path / "out", model=tmp_path / "run")[0]["case"] == "p0"


def test_the_dualtrans_overlay_trains_segments_and_scores(phantoms, tmp_path):
    data = {"dataset_dir": phantoms / "p0", "output_dir": tmp_path / "run"}
    sizes = {"epochs": 1, "steps_per_epoch": 2, "patch_size": [32, 32, 32], "window": [32, 64, 64]}
    run_config(["train.json", "dualtrans.yaml"], data | sizes)
    assert (tmp_path / "run" / "model.pt").stat().st_size < 25e6
    run_config(["train.json", "evaluate.json"], data | {"model": tmp_path / "run", "output_dir": tmp_path / "scores"})
    assert "dualtrans (run, model.pt" in (tmp_path / "scores" / "report.html").read_text()
    assert not (tmp_path / "scores" / "view_fusion.csv").exists()


def test_fine_tuning_starts_from_the_weights_at_a_gentler_rate(phantoms, trained, steps, tmp_path, capsys):
    before = contents(trained)
    gliofuse.train(phantoms, tmp_path, finetune=trained, epochs=1, steps_per_epoch=2, patch_size=[32, 32, 32], fold=1)
    assert "validation flatters" in capsys.readouterr().err
    assert steps[0][1] == pytest.approx(0.0003)
    assert history(tmp_path)[-1]["mean_dice"] > 0.8
    assert (
        json.loads((tmp_path / "cases.json").read_text())["inherited"]
        == json.loads(before[trained / "cases.json"])["train"]
    )
    assert contents(trained) == before


def test_other_runs_and_the_shipped_weights_are_never_overwritten(phantoms, short, tmp_path):
    run = gliofuse.train(phantoms, tmp_path / "run", **short)
    before = contents(run)
    with pytest.raises(GliofuseError, match="seed = 0, not 1"):
        gliofuse.train(phantoms, run, **short, seed=1)
    with pytest.raises(GliofuseError, match="other cases"):
        gliofuse.train([phantoms / "p0", phantoms / "p1"], run, **short)
    with pytest.raises(GliofuseError, match="channels or labels"):
        gliofuse.train(phantoms, run, **short, label_scheme="brats2024")
    gliofuse.train(shutil.copytree(phantoms, tmp_path / "moved"), run, **short)
    with hold_folder(run), pytest.raises(GliofuseError, match="another gliofuse job"):
        gliofuse.train(phantoms, run, **short)
    assert contents(run) == before

    (run / "checkpoint.pt").unlink()
    with pytest.raises(GliofuseError, match="no training that can be resumed"):
        gliofuse.train(phantoms, run, **short)
    with pytest.raises(GliofuseError, match="shipped weights"):
        gliofuse.train(phantoms, SHIPPED["dualtrans"], **short)


def test_every_bad_case_is_listed_before_training_starts(phantoms, short, tmp_path):
    data = shutil.copytree(phantoms, tmp_path / "data")
    (data / "p0/p0_t2.nii.gz").unlink()
    (data / "p1/p1_seg.nii.gz").unlink()
    (data / "p2/p2_t1.nii.gz").write_bytes((phantoms / "p2/p2_t1.nii.gz").read_bytes()[:5000])
    (data / "p3/p3_flair.nii.gz").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(GliofuseError, match=r"4 cases must be mended.*\n  p0: .*\n  p1: .*\n  p2: .*\n  p3: "):
        gliofuse.train(data, tmp_path / "run", **short)
    assert contents(tmp_path / "run") == {}


def test_a_data_lists_own_split_is_kept_and_its_test_cases_stay_out(phantoms, short, tmp_path):
    def entry(case):
        images = [str(phantoms / case / f"{case}_{name}.nii.gz") for name in ("flair", "t1", "t1c", "t2")]
        return {"image": images, "label": str(phantoms / case / f"{case}_seg.nii.gz")}

    sections = {"training": ["p0", "p1", "p2", "p4"], "validation": ["p2", "p3"], "test": ["p4"]}
    (tmp_path / "list.json").write_text(json.dumps({name: [*map(entry, cases)] for name, cases in sections.items()}))
    run = gliofuse.train(tmp_path / "list.json", tmp_path / "run", **short)
    cases = json.loads((run / "cases.json").read_text())
    assert (cases["train"], cases["validation"]) == (["p0", "p1"], ["p2", "p3"])


def test_the_decathlon_trains_as_downloaded_with_its_unlabelled_test_images(phantoms, short, tmp_path):
    for case, folder in {"p0": "imagesTr", "p1": "imagesTr", "p2": "imagesTs"}.items():
        images = [nib.load(phantoms / case / f"{case}_{name}.nii.gz") for name in ("flair", "t1", "t1c", "t2")]
        (tmp_path / folder).mkdir(exist_ok=True)
        nib.concat_images(images).to_filename(tmp_path / folder / f"{case}.nii")
        if folder == "imagesTr":
            truth = np.array([0, 2, 1, 0, 3], np.uint8)[nib.load(phantoms / case / f"{case}_seg.nii.gz").dataobj]
            (tmp_path / "labelsTr").mkdir(exist_ok=True)
            nib.Nifti1Image(truth, np.eye(4)).to_filename(tmp_path / "labelsTr" / f"{case}.nii")
    modality = dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"]))
    labels = dict(enumerate(["background", "edema", "non-enhancing tumor", "enhancing tumour"]))
    (tmp_path / "dataset.json").write_text(json.dumps({"modality": modality, "labels": labels}))
    cases = json.loads((gliofuse.train(tmp_path, tmp_path / "run", **short) / "cases.json").read_text())
    assert sorted(cases["train"] + cases["validation"]) == ["p0", "p1"]


def test_labels_1_and_2_swapped_throughout_are_noticed(phantoms, short, tmp_path):
    data = shutil.copytree(phantoms, tmp_path / "data")
    for path in data.glob("*/*_seg.nii.gz"):
        image = nib.load(path)
        nib.Nifti1Image(np.array([0, 2, 1, 0, 4], np.uint8)[image.dataobj], image.affine).to_filename(path)
    with pytest.raises(GliofuseError, match="look swapped"):
        gliofuse.train(data, tmp_path / "run", **short)
