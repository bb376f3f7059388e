"""Every kind of study gets a report. Its jobs run in this process, which is much quicker than through Snakemake."""

import shutil

import numpy as np
import pandas as pd
import pytest

from fcverse.app.whole import plan_study, store
from fcverse.engine.job import perform
from fcverse.engine.jobs import StoredPlan
from fcverse.engine.results import Damaged
from fcverse.engine.task import Task
from fcverse.report import page
from fcverse.study.files import read_study_files
from studies import QUICK, Study, simulated_study


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(study, only=None, lacking=()):
    """With `lacking`, the jobs of those stages never run, as after a failure."""
    files = read_study_files([study.file])
    checked, plan = plan_study(files.merged(), files)
    stored = StoredPlan(store(checked, plan, study.folder / "plans", remember_batches=False))
    for job in plan.jobs.values():
        if job.stage not in ("kernels", *lacking) and only in (None, job.stage):
            perform(Task(plan.root, stored, job, partial=bool(lacking) and job.gathers))
    return study.root / "report.html"


def drawn(browser):
    assert browser.faults() == []
    return set(browser.run("return [...document.querySelectorAll('.panel:has(svg, img)')].map(panel => panel.id)"))


def without(study, table, columns):
    path = study.folder / "data" / f"{table}.tsv"
    pd.read_csv(path, sep="\t", dtype=str).drop(columns=columns).to_csv(path, sep="\t", index=False)
    return study


def test_a_simulated_study_of_one_cell_says_so_on_the_first_screen_and_in_each_figure(browser, folder):
    config = {"name": "s", "simulate": {"subjects": 10, "runs": 1, "parcels": 12, "frames": 60}, "scores": QUICK}
    browser.open(run(Study(folder, config).save(parcellations={"all": {}}, grid={"estimator": ["pearson"]})))
    assert browser.text("#opening").startswith("Simulated data.")
    assert {"pareto", "specification", "icc_by_level", "qcfc_distance", "nodes"} <= drawn(browser)
    assert all("Simulated data" in text for text in browser.texts("svg"))


def test_with_no_retest_there_is_no_reliability_to_draw_and_the_page_says_why(browser, folder):
    study = simulated_study(folder, {"sessions": 1}, grid={"estimator": ["pearson", "spearman"]})
    browser.open(run(study))
    assert browser.text("#opening h2") == "No recommendation"
    assert not {"pareto", "icc_by_level"} & (figures := drawn(browser))
    assert {"specification", "qcfc_distributions"} <= figures
    assert study.table("notes").query("table == 'icc'").note.iloc[0] in browser.text("#icc_by_level")


def test_with_no_motion_and_no_coordinates_the_rest_is_drawn(browser, folder):
    study = simulated_study(folder, grid={"estimator": ["pearson", "spearman"]})
    browser.open(run(without(without(study, "scans", ["mean_fd"]), "parcels", ["x", "y", "z", "network"])))
    assert {"pareto", "icc_by_level", "nodes"} <= (figures := drawn(browser))
    assert not any(name.startswith("qcfc") for name in figures)
    assert "add x, y and z" in browser.text("#nodes")


def test_without_a_verdict_each_cell_shows_its_own_scores(browser, folder):
    study = simulated_study(folder, grid={"estimator": ["pearson", "spearman"]})
    browser.open(run(study, lacking=["verdict"]))
    assert "This run has no verdict." in browser.text("#opening")
    assert "12 subjects with 24 scans" in browser.text("#opening")
    assert {"pareto", "specification"} <= drawn(browser)
    shown = {row["estimator"]: row["ICC"] for row in browser.rows("#cells")}
    assert shown == {row.estimator: f"{row.icc:.3f}" for row in study.table("icc").itertuples()}
    assert [row["cell"] for row in browser.rows("#table-unfinished")] == ["verdict"]


def test_when_no_cell_finished_the_page_lists_them(browser, folder):
    study = simulated_study(folder, grid={"filter": ["mst"], "metric": ["nodal_degree"]})
    browser.open(run(study, lacking=["fc", "edge_scores", "topology", "metrics", "graph_scores"]))
    assert "2 cells did not run" in browser.text("#opening")
    assert drawn(browser) == set()
    assert [row["status"] for row in browser.rows("#table-unfinished")] == ["pending"] * 2


def test_tables_of_an_earlier_run_are_never_shown(browser, folder):
    study = simulated_study(folder)
    assert "This run has no verdict." not in run(study).read_text()
    browser.open(run(study.save(seed=1), lacking=["tables"]))
    assert "This run has no verdict." in browser.text("#opening")
    assert drawn(browser) == set()


def test_a_deleted_table_is_noticed_and_leaves_no_old_page(folder):
    report = run(study := simulated_study(folder))
    (study.root / "tables" / "pareto.tsv").unlink()
    with pytest.raises(Damaged, match=r"pareto\.tsv, which is gone"):
        run(study, only="report")
    assert not report.exists()


def test_a_confound_needs_no_cells(browser, folder):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"site": [f"<i>{n % 5}" for n in range(80)], "<u>iq": random.normal(100, 15, 80)})
    people.assign(fd=0.5 - people["<u>iq"] / 400 + random.normal(0, 0.03, 80)).to_csv(
        folder / "people.csv", index=False
    )
    section = {
        "table": "people.csv",
        "site": "site",
        "predictor": "<u>iq",
        "outcome": "fd",
        "resamples": 20,
        "multipliers": [1, 2],
    }
    section |= {
        "predictor_error": {"source": "reliability", "reliability": 0.9},
        "outcome_error": {"source": "site_spread"},
    }
    browser.open(run(study := Study(folder, {"name": "c", "confound": section}).save()))
    assert f"The slope of fd on <u>iq is {study.table('confound_fits').slope[0]:.3g}" in browser.text("#opening")
    assert drawn(browser) == {f"confound_{name}" for name in ("scatter", "sensitivity", "sites", "tiers")}
    assert browser.run("return Promise.all([...document.images].map(image => image.decode().then(() => 1)))") == [1] * 4
    assert browser.saved("#confound_sites").read_bytes() == (study.root / "figures" / "confound_sites.svg").read_bytes()


def test_analyses_appear_where_they_were_asked_for(browser, folder):
    np.savetxt(folder / "sc.csv", abs(np.corrcoef(np.random.default_rng(0).normal(size=(12, 8)))), delimiter=",")
    study = simulated_study(
        folder,
        {"subjects": 24},
        grid={
            "estimator": ["pearson", "spearman"],
            "filter": ["prop20"],
            "metric": ["global_efficiency", "nodal_degree"],
        },
        prediction={"outcomes": ["mean_fd"], "permutations": 20, "threshold": 0.2},
        structure={"matrices": {"all": {"path": "sc.csv"}}, "max_modules": 5, "densities": [0.2, 0.4]},
        hypothesis={"variable": "age", "permutations": 100},
    )
    browser.open(run(study))
    assert {
        "hypothesis_curve",
        "prediction_accuracy",
        "structure_chi",
        "structure_modules",
        "structure_density",
    } <= drawn(browser)
    assert study.table("hypothesis_joint").text[0] in browser.text("#hypothesis")
    assert browser.texts("#nodes option")[0].startswith("nodal_degree")


def test_a_change_to_a_script_of_the_page_makes_the_report_stale_and_nothing_else(folder, monkeypatch):
    study = simulated_study(folder)
    before = study.plan().jobs
    monkeypatch.setattr(page, "STATIC", shutil.copytree(page.STATIC, folder / "static"))
    with (page.STATIC / "drawing" / "brain.js").open("a") as file:
        file.write("\n")
    assert [name for name, job in study.plan().jobs.items() if job.key != before[name].key] == ["report"]
