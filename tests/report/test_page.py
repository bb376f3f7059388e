"""The report of one real run, in which a cell fails, others are skipped, and names look like markup."""

import os
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from studies import simulated_study

LEVEL = "<img src=x onerror=alert(1)>"
SUBJECT = "<script>alert(2)</script>"
NETWORK = "</text><b>$net & co"
FIGURES = "pareto specification shares icc_by_level variances cost_efficiency qcfc_by_level qcfc_distributions"
FIGURES = [*FIGURES.split(), "qcfc_distance", "qcfc_networks", "nodes"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a study")
    study = simulated_study(
        folder,
        {"subjects": 24, "parcels": 16, "frames": 200},
        levels={
            "estimator": {LEVEL: {"base": "spearman"}},
            "band": {"beyond": {"base": "classic", "low": 0.3, "high": 0.4}},
        },
        grid={
            "band": ["none", "beyond"],
            "estimator": ["pearson", LEVEL],
            "filter": ["prop20", "mst"],
            "metric": ["global_efficiency"],
        },
        verdict={"resamples": 100, "metric": "edges"},
    )
    for name, column, old, new in (
        ("scans", "subject", "01", SUBJECT),
        ("participants", "subject", "01", SUBJECT),
        ("parcels", "network", None, NETWORK),
    ):
        table = pd.read_csv(path := folder / "data" / f"{name}.tsv", sep="\t", dtype=str)
        table[column] = table[column].replace(old or table[column][0], new)
        table.to_csv(path, sep="\t", index=False)
    series = np.load(path := folder / "data" / "series" / "sub-01_ses-1_run-1.npy")
    series[:, 3] = 0
    np.save(path, series)
    (folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if sys.orig_argv[-1].startswith('metrics/all/none/none/pearson/pos/mst'):\n"
        "    import numpy\n"
        "    numpy.unpackbits = lambda *_: 1 / 0\n"
    )
    study.run(
        "--keep-going", succeeds=False, PYTHONPATH=os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    )
    (folder / "after_failure.html").write_bytes((study.root / "report.html").read_bytes())
    (folder / "after_failure.tsv").write_bytes((study.root / "tables" / "verdict.tsv").read_bytes())
    study.recommended = study.table("recommendation").query("main").iloc[0]
    return study


@pytest.fixture
def page(browser, study):
    return browser.open(study.folder / "after_failure.html")


def test_it_logs_nothing_and_asks_for_nothing_under_any_choice(page, study):
    assert page.faults() == []
    assert page.requests() == [(study.folder / "after_failure.html").as_uri()]
    assert [name for name in FIGURES if not page.find(f"#{name} svg")] == []


def test_the_policy_refuses_a_script_that_is_not_the_pages_own(page):
    page.run("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.run("return window.ran") is None
    assert "Content Security Policy" in page.logged()[0]


def test_the_first_screen_has_the_recommendation_the_doubt_and_the_sample(page, study):
    first = page.text("#opening")
    assert study.recommended.status != "none"
    assert all(study.recommended[column] in first for column in ("text", "doubt", "sample"))
    assert "1 cell failed" in first
    assert "Simulated" not in first
    assert page.run("return document.querySelector('#opening').getBoundingClientRect().bottom") < 720


def test_names_that_look_like_tags_stay_text(page):
    assert SUBJECT in [row["subject"] for row in page.rows("#table-excluded")]
    assert LEVEL in [row["estimator"] for row in page.rows("#cells")]
    assert LEVEL in page.texts("#specification text")
    assert NETWORK in page.texts("#qcfc_networks text")
    assert page.find("main img, main script, main b") == []


def test_the_table_filters_and_sorts_and_holds_the_verdicts_numbers(page, study):
    page.choose("#metric", "Metric", "global_efficiency")
    verdict = pd.read_csv(study.folder / "after_failure.tsv", sep="\t").query(
        "metric == 'global_efficiency' and criterion == 'qcfc'"
    )
    expected = [(row.estimator, row.filter, f"{row.score:.3f}") for row in verdict.sort_values("score").itertuples()]
    assert len(expected) == 3

    def listed():
        return [(row["estimator"], row["filter"], row["QC-FC"]) for row in page.rows("#cells")]

    page.click("#cells", "QC-FC")
    assert listed()[:3] == expected
    assert {score for *_, score in listed()[3:]} == {"n/a"}
    page.click("#cells", "QC-FC")
    assert listed()[:3] == expected[::-1]
    page.choose("#cells", "estimator", LEVEL)
    page.choose("#cells", "band", "none")
    assert listed() == [row for row in expected[::-1] if row[0] == LEVEL]
    page.choose("#cells", "standing", "failed")
    assert listed() == []


def test_points_lie_where_the_axes_say(page, study):
    """The ring of the recommended cell, read off the saved figure's own tick labels."""
    drawing = ElementTree.parse(page.saved("#pareto")).getroot()
    ring = next(path for path in drawing.iter(f"{SVG}path") if "a8,8" in path.get("d"))
    left, y = map(float, re.match(r"M([\d.]+),([\d.]+)", ring.get("d")).groups())
    ticks = [text for text in drawing.iter(f"{SVG}text") if re.fullmatch(r"\d\.\d+", text.text or "")]
    for anchor, along, place, criterion in (("middle", "x", left + 8, "qcfc"), ("end", "y", y + 4, "icc_adjusted")):
        pairs = np.array([(tick.get(along), tick.text) for tick in ticks if tick.get("text-anchor") == anchor], float)
        assert np.polyval(np.polyfit(*pairs.T, 1), place) == pytest.approx(study.recommended[criterion], abs=1e-3)


def test_pointing_at_a_cell_names_it(page, study):
    from selenium.webdriver import ActionChains

    ring = page.find("#pareto path[d*='a8,8']")[0]
    page.run("arguments[0].scrollIntoView({block: 'center'})", ring)
    ActionChains(page.driver, duration=0).move_to_element(ring).perform()
    assert f"all / none / none / {study.recommended.estimator}" in page.text("#tip")
    assert f"QC-FC: {study.recommended.qcfc:.3f}" in page.text("#tip")


def test_every_figure_saves_as_an_svg_that_stands_alone(page):
    for name in FIGURES:
        file = page.saved(f"#{name}")
        drawing = ElementTree.parse(file).getroot()
        assert (file.name, drawing.tag) == (f"study_{name}.svg", f"{SVG}svg")
        assert [text.text or "" for text in drawing.iter(f"{SVG}text")] == page.texts(f"#{name} text")
        assert not {"class", "style", "href"} & {key for node in drawing.iter() for key in node.attrib}


def test_the_command_of_a_failed_cell_reruns_it_and_the_next_run_renews_the_page(page, study):
    rows = page.rows("#table-unfinished")
    assert [row["status"] for row in rows] == ["failed"] + ["skipped"] * 6
    assert "ZeroDivisionError" in rows[0]["reason"]
    program, *words = shlex.split(rows[0]["command"])
    assert program == "fcverse"
    subprocess.run(
        [sys.executable, "-c", "from fcverse.app.cli.main import main; main()", *words], cwd=study.folder, check=True
    )
    assert (study.folder / words[-1]).is_file()
    study.run()
    page.open(study.root / "report.html")
    assert "Incomplete" not in page.text("#opening")
    assert {row["status"] for row in page.rows("#table-unfinished")} == {"skipped"}
