import pytest

from gliofuse.metrics import SCORE_NAMES, summarise
from gliofuse.metrics.summary import bootstrap_interval


def test_penalised_cases_stay_in_the_mean_and_are_counted():
    rows = [{"case": "a", "hd95_et": hd95, "penalised_et": int(hd95 > 300)} for hd95 in (1, 373, 2, 4)]
    assert summarise(rows) == [{"metric": "hd95", "region": "et", "mean": 95, "median": 3, "penalised": 1, "cases": 4}]


def test_a_score_that_could_not_be_measured_is_left_out_and_the_rest_are_counted():
    [some], [none] = summarise([{"dice_et": None}, {"dice_et": 0.5}]), summarise([{"dice_et": None}])
    assert (some["mean"], some["cases"]) == (0.5, 1)
    assert (none["mean"], none["median"], none["cases"]) == (None, None, 0)


def test_every_score_is_summarised_in_order():
    summary = summarise([{name: index for index, name in enumerate(SCORE_NAMES)}])
    assert [(f"{row['metric']}_{row['region']}", row["mean"]) for row in summary] == [
        (name, index) for index, name in enumerate(SCORE_NAMES[:-3])
    ]


def test_a_case_without_scores_cannot_drop_out():
    with pytest.raises(KeyError):
        summarise([{"case": "a"}, {"case": "b", "dice_wt": 1.0}])


def test_no_cases_give_no_summary():
    assert summarise([]) == []


def test_the_interval_is_repeatable_and_near_two_standard_errors():
    values = [0.0, 1.0] * 200
    assert bootstrap_interval(values) == bootstrap_interval(values)
    assert bootstrap_interval(values) == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.004)
