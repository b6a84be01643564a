import csv

import numpy as np
import pytest

from gliofuse.metrics import SCORE_NAMES, summarise
from gliofuse.report import format_summary, format_table, write_csv


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv_has_the_chosen_columns_and_four_decimals(tmp_path):
    rows = [
        {"case": "a", "ml": -1 / 3, "count": -2, "warnings": ["one", "two"], "other": 1},
        {"case": "b", "ml": np.float32(0.5), "count": None},
    ]
    write_csv(tmp_path / "new" / "x.csv", rows, ["case", "ml", "count", "warnings"])
    expected = b"case,ml,count,warnings\r\na,-0.3333,-2,one; two\r\nb,0.5000,,\r\n"
    assert (tmp_path / "new" / "x.csv").read_bytes() == expected


@pytest.mark.parametrize("case", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_a_formula_stays_text(tmp_path, case):
    write_csv(tmp_path / "x.csv", [{"case": case}], ["case"])
    assert read_csv(tmp_path / "x.csv") == [["case"], ["'" + case]]


@pytest.mark.parametrize("case", ["Zoë 脳", 'a,"b"\nc', "<b>x", "BraTS-GLI-1"])
def test_other_names_survive(tmp_path, case):
    write_csv(tmp_path / "x.csv", [{"case": case}], ["case"])
    assert read_csv(tmp_path / "x.csv") == [["case"], [case]]
    assert (tmp_path / "x.csv").read_bytes().startswith(b"\xef\xbb\xbf") != case.isascii()


def test_a_file_name_that_is_not_utf8_is_escaped(tmp_path):
    write_csv(tmp_path / "x.csv", [{"case": "caf\udce9"}], ["case"])
    assert read_csv(tmp_path / "x.csv")[1] == [r"caf\udce9"]


def test_table_aligns_text_left_and_numbers_right_and_prints_no_control_codes():
    rows = [{"case": "a\x1b[2J\n", "ml": 120.5, "note": "ok"}, {"case": "b", "ml": 2 / 3, "note": None}]
    assert format_table(rows, ["case", "ml", "note"]).splitlines() == [
        "case         ml  note",
        "a?[2J?  120.500  ok",
        "b         0.667",
    ]


def test_summary_names_the_hd95_variants_and_counts_penalised_cases():
    rows = [{**dict.fromkeys(SCORE_NAMES, 0), "hd95_tc": hd95, "penalised_tc": hd95 > 300} for hd95 in (1, 2, 372)]
    lines = [" ".join(line.split()) for line in format_summary(summarise(rows), 3).splitlines()]
    assert lines[0] == "Mean (median) of 3 cases WT TC ET"
    assert "HD95, pooled (mm) 0.00 (0.00) 125.00 (2.00) 0.00 (0.00)" in lines
    assert all("pooled" in line or "area-weighted" in line for line in lines if "HD95" in line)
    assert lines[-1].endswith("empty mask 0 1 0")


def test_nothing_to_show():
    assert format_table([], ["case", "ml"]) == "case  ml"
    assert format_summary([], 0) == "No cases were scored."
