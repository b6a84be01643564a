import shutil

import pytest

from gliofuse import GliofuseError
from gliofuse.experiments import papers
from gliofuse.experiments.__main__ import main
from gliofuse.experiments.arms import ARMS, SCORINGS, whole_epochs
from gliofuse.experiments.cells import change_cell, dice_cells
from gliofuse.experiments.comparisons import COMPARISONS
from gliofuse.experiments.scores import read_scores
from gliofuse.pipelines import config_parser
from gliofuse.results import write_table


def dice(wt, tc, et):
    return {"dice_wt": wt, "dice_tc": tc, "dice_et": et}


def test_every_arm_passes_the_guard_and_takes_the_same_steps():
    assert {row.scoring for each in COMPARISONS.values() for row in each.rows} == set(SCORINGS)
    for arm in ARMS.values():
        settings = arm.training(whole_epochs(1000))
        config_parser(["train.json"], settings).get_parsed_content("checked")
        assert (settings["epochs"], settings["epochs"] * settings["steps_per_epoch"]) == (arm.epochs, 990)


def test_changes_are_paired_by_case():
    before = {"a": dice(0.9, 0.6, 0.3), "b": dice(0.3, 0.2, 0.1)}
    after = {"b": dice(0.3, 0.2, 0.4), "a": dice(0.9, 0.6, 0.6)}
    assert dice_cells(after) == ["0.600", "0.400", "0.500", "0.500"]
    assert change_cell(after, before) == "+0.100 (+0.100 to +0.100)"
    assert dice_cells(before, ["wt", "tc"]) == ["0.600", "0.400", "", "0.500"]
    assert change_cell(after, before, ["wt", "tc"]) == "+0.000 (+0.000 to +0.000)"
    with pytest.raises(GliofuseError, match="scored on b"):
        change_cell({"a": after["a"]}, before)


def test_a_scoring_with_a_failed_case_is_unfinished(tmp_path):
    write_table(tmp_path, "scores.csv", [{"case": "a", **dice(1, 1, 1)}, {"case": "b", "failure": "Out of memory"}])
    assert read_scores(tmp_path) == {}


@pytest.mark.parametrize(("only", "expected"), [("rule", ["default"]), ("criterion", ["weighted_ce"])])
def test_a_scoring_that_was_stopped_before_its_views_is_repeated(only, expected, phantoms, tmp_path, monkeypatch):
    write_table(tmp_path / "1_steps/scores/default", "scores.csv", [{"case": "p0", **dice(1, 1, 1)}])
    repeated = []
    monkeypatch.setattr(papers, "run_jobs", lambda jobs, *rest: repeated.extend(jobs))
    main(["papers", str(phantoms / "p1"), str(phantoms / "p0"), "-o", str(tmp_path), "--steps=1", "--only", only])
    assert repeated == expected


def test_a_failed_arm_spares_the_other_and_the_tables_need_only_csv_files(phantoms, tmp_path, capsys, monkeypatch):
    out = tmp_path / "out"
    runs = out / "1_steps" / "runs"
    (runs / "second_seed").mkdir(parents=True)
    (runs / "second_seed" / "model.pt").write_text("somebody's own")
    command = ["papers", str(phantoms), str(phantoms / "p0"), "-o", str(out), "--steps=1", "--jobs=2", "--device=cpu"]
    command += ["--only", "seed", "views"]
    with pytest.raises(SystemExit, match="Error: second_seed failed"):
        main(command)
    printed = capsys.readouterr()
    assert "no training that can be resumed" in printed.err
    assert printed.out.count("unfinished") == 1
    assert printed.out.count("| reference |") == 2

    repeated = []
    monkeypatch.setattr(papers, "run_jobs", lambda jobs, *rest: repeated.extend(jobs))
    main(command)
    assert repeated == ["second_seed"]
    with pytest.raises(SystemExit, match="other cases"):
        main(["papers", str(phantoms), str(phantoms), "-o", str(out)])

    shutil.rmtree(runs)
    capsys.readouterr()
    main(["tables", str(out)])
    assert set(printed.out.splitlines()) <= set(capsys.readouterr().out.splitlines())
