import subprocess
import sys

import pytest

import gliofuse
from gliofuse.cli import main


def test_help_and_version_load_no_heavy_library():
    script = "import sys; from gliofuse.cli import _parser; _parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "monai", "scipy", "nibabel", "itk"} & set(loaded)
    version = subprocess.run([sys.executable, "-m", "gliofuse", "--version"], capture_output=True, text=True)
    assert version.stdout == f"gliofuse {gliofuse.__version__}\n"


def test_a_setting_may_come_before_the_inputs(monkeypatch):
    calls = []
    monkeypatch.setattr("gliofuse.api.run_config", lambda configs, settings: calls.append(settings) or sys.exit())
    with pytest.raises(SystemExit):
        main(["segment", "--precision", "fp32", "--flips=[axial]", "a", "2021", "-o", "b", "--model", "r,1"])
    assert calls == [
        {"precision": "fp32", "flips": ["axial"], "dataset_dir": ["a", "2021"], "output_dir": "b", "model": "r,1"}
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "data", "--epoch", "3"], "Did you mean 'epochs'?"),
        (["train", "data", "--minutes", "ten"], "'minutes' is 'ten', but it must be a number above 0"),
        (["segment", "data", "--fill_holes", "false"], "True or False"),
        (["segment", "~nowhere/x"], "there is no such file or folder"),
        (["segment", "data", "--model", "nowhere"], "found no weights"),
        (["evaluate", "nowhere", "data"], "there is no such file or folder"),
    ],
)
def test_an_error_is_one_plain_line(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    assert main([*words, "-o", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("gliofuse: ")
    assert message in line


@pytest.mark.parametrize("words", [["segment", "-o", "out"], ["segment", "data", "--t1", "a", "-o", "out"], ["train"]])
def test_wrong_usage_exits_with_2(words):
    with pytest.raises(SystemExit, match="2"):
        main(words)
