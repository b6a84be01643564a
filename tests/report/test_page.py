"""report.html as a file, and in headless Chromium."""

import shutil

import numpy as np
import pytest

from gliofuse.metrics import SCORE_NAMES
from gliofuse.report import draw_planes, write_report

PICTURE = draw_planes(None, np.ones((4, 5, 6), np.uint8))
HOSTILE_NAMES = [
    "<b>x",
    "=1+1",
    '"><img src=x onerror="window.ran=1">',
    "</script><script>window.ran=1</script>",
    "' onmouseover='window.ran=1",
    "{{ 7 * 7 }}",
    "Zoë &amp; 脳",
]


def segmented(case, ml=10.0, **more):
    volumes = dict.fromkeys(("wt_ml", "tc_ml", "et_ml", "necrosis_ml", "oedema_ml"), ml)
    return {"case": case, "volumes": volumes, "picture": PICTURE, **more}


def scored(case, dice, **more):
    scores = {name: dice if "dice" in name else 0 for name in SCORE_NAMES}
    return segmented(case, scores=scores, truth_picture=PICTURE, **more)


BATCH = [
    segmented("case-10", 100.0, disagreement=0.1),
    segmented("case-9", 9.0, disagreement=0.4, warnings=["The slices are thick."]),
    segmented("case-2", 0.0, disagreement=0.0),
    {"case": "case-30", "failure": "FLAIR is missing."},
    segmented("case-1", 20.0, disagreement=None),
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report, and checks afterwards that it raised no error and asked for no other file."""
    path, page, faults = tmp_path / "report.html", browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or faults.append(request.url))

    def open_report(entries, weights="multiview"):
        write_report(path, entries, weights)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def names(page):
    return page.locator("#cases tbody:not([hidden]) bdi").all_text_contents()


@pytest.mark.parametrize("entries", [[], [{"case": "caf\udce9"}], BATCH, [scored("a", 0.5), *BATCH]])
def test_the_page_names_its_generator_its_weights_and_its_purpose(tmp_path, entries):
    write_report(tmp_path / "report.html", entries, "runs/<first>")
    page = (tmp_path / "report.html").read_bytes()
    assert b'<meta name="generator" content="gliofuse">' in page[:300]
    assert page.count(b"not for diagnosis") == page.count(b"runs/&lt;first&gt;") == 1


def test_doubtful_cases_come_first(open_report):
    page = open_report(BATCH)
    assert names(page) == ["case-30", "case-2", "case-9", "case-10", "case-1"]
    assert page.locator(".flag").all_text_contents() == ["Failed", "No tumour found"]
    assert page.locator(".messages li").all_text_contents() == ["FLAIR is missing.", "The slices are thick."]
    assert page.locator("svg").count() == 0


def test_columns_sort_both_ways_with_blanks_last(open_report):
    page = open_report(BATCH)
    for heading, numbers in [
        ("Oedema", [2, 9, 1, 10, 30]),
        ("Oedema", [10, 1, 9, 2, 30]),
        ("Case", [1, 2, 9, 10, 30]),
        ("Disagreement", [2, 10, 9, 30, 1]),
        ("#", [30, 2, 9, 10, 1]),
    ]:
        page.locator("th button", has_text=heading).click()
        assert names(page) == [f"case-{number}" for number in numbers]


def test_the_filter_searches_names_and_warnings_and_pictures_can_be_hidden(open_report):
    page = open_report(BATCH)
    for query, expected in [("CASE-1", ["case-10", "case-1"]), ("thick", ["case-9"]), ("(", [])]:
        page.fill("#filter", query)
        assert names(page) == expected
    page.fill("#filter", "")
    assert page.locator("img:visible").count() == 4
    page.uncheck("#show-pictures")
    assert page.locator("img:visible").count() == 0


def test_scores_add_the_truth_and_their_distribution(open_report):
    page = open_report([scored("a", 1.0, trained_on=True), scored("b", 0.3), scored("c", 0.98, disagreement=0.9)])
    assert names(page) == ["b", "c", "a"]
    prediction, truth = (page.get_by_alt_text(name).first.bounding_box() for name in ("Prediction", "Truth"))
    assert truth["y"] == prediction["y"] and truth["x"] >= prediction["x"] + prediction["width"]
    assert page.locator("svg").first.locator("title").all_text_contents() == [
        "1 from 0.3 to 0.35",
        "2 from 0.95 to 1.0",
    ]
    assert "0.760 (0.980)" in page.inner_text("#summary")
    assert page.locator(".flag").all_text_contents() == ["Used in training"]


def test_hostile_text_stays_text(open_report):
    entries = [{"case": name, "failure": name, "warnings": [name]} for name in HOSTILE_NAMES]
    page = open_report(entries, weights=HOSTILE_NAMES[3])
    page.locator("th button", has_text="Case").click()
    assert sorted(names(page)) == sorted(HOSTILE_NAMES)
    assert sorted(page.locator(".messages li").all_text_contents()) == sorted(HOSTILE_NAMES * 2)
    assert page.inner_text("#weights") == HOSTILE_NAMES[3]
    assert page.locator("#cases :is(b, img, script, [onmouseover])").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_thousand_cases_sort_and_filter(open_report):
    volumes = np.random.default_rng(0).permutation(1000) + 1.0
    page = open_report([segmented(f"case-{index}", ml) for index, ml in enumerate(volumes)])
    page.locator("th button", has_text="Oedema").click()
    assert names(page) == [f"case-{index}" for index in np.argsort(volumes)]
    page.fill("#filter", "case-99")
    assert page.inner_text("#shown") == "11 of 1000 shown"
    assert page.locator("img:not([loading=lazy])").count() == 0


def test_sorting_from_far_down_shows_the_new_first_case(open_report):
    page = open_report([segmented(f"case-{index}", index + 1.0) for index in range(20)])
    page.locator("footer").scroll_into_view_if_needed()
    page.locator("th button", has_text="Oedema").click()
    assert 0 < page.locator("bdi").first.bounding_box()["y"] < 200
