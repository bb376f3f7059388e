"""One small study through Snakemake: its verdict, its hypothesis and its export."""

import os
import shutil
from argparse import Namespace
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml

import fcverse
from fcverse.analyses.verdict.contenders import contenders
from fcverse.analyses.verdict.sample import shared_scans
from fcverse.analyses.verdict.stored import Finished
from fcverse.app.cli import export
from fcverse.core.errors import InputError
from fcverse.engine.jobs import StoredPlan, store_plan
from fcverse.engine.task import Task
from fcverse.methods.ranking.draws import draw
from fcverse.study.axes import AXES
from plain.multiverses import scorer_of
from studies import Study, simulated_study

GRAPH = "all/clean/none/pearson/abs/prop30/weighted"
CLEAN = {"base": "gsr", "keep_frames": 200}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = simulated_study(
        tmp_path_factory.mktemp("verdict"),
        {"subjects": 24, "parcels": 24, "frames": 220},
        levels={"denoise": {"clean": CLEAN, "noise_control": {"base": "gsr"}}},
        grid={"denoise": ["none", "clean"], "transform": ["abs"], "filter": ["prop30"], "metric": ["global"]},
        covariates=["age"],
        verdict={"metric": "edges", "resamples": 100},
        hypothesis={"variable": "group", "contrast": ["b", "a"], "permutations": 200},
    )
    study.run()
    return study


def exported(study, monkeypatch, out, cell=None, file=None):
    monkeypatch.chdir(study.folder)
    export.run(Namespace(study=[str(file or study.file)], cell=cell, out=out))
    return out


def test_scores_are_those_of_the_tables(study):
    verdict = study.table("verdict")
    for name, column in {"icc": "icc", "qcfc": "median_abs_r", "fingerprint": "accuracy"}.items():
        both = study.table(name).merge(verdict[verdict.criterion == name], on=list(AXES), validate="1:1")
        assert len(both) == len(study.table(name))
        np.testing.assert_allclose(both.score, both[column], atol=1e-9)
    ranked = verdict.dropna(subset="rank")
    assert ((ranked.rank_low <= ranked["rank"]) & (ranked["rank"] <= ranked.rank_high)).all()


def test_denoising_is_recommended_though_the_artifact_is_more_reliable(study):
    edges = study.table("pareto").query("metric == 'edges'").set_index("denoise")
    assert edges.icc["none"] > edges.icc["clean"]
    (main,) = study.table("recommendation").query("main").itertuples()
    assert (main.cell, main.status, main.partial) == ("all/clean/none/pearson/edges", "decided", False)


def test_noise_wins_qcfc_and_stays_out_of_the_main_tables(study):
    control = study.table("noise_control").set_index("criterion")
    assert control["rank"][["qcfc", "icc", "fingerprint"]].tolist() == [1, 3, 3]
    assert abs(control.score["icc"]) < 0.05
    for name in ("cells", "icc", "verdict"):
        assert set(study.table(name).denoise) == {"none", "clean"}


def test_the_hypothesis_is_tested_on_the_exported_values(study, monkeypatch, tmp_path):
    out = exported(study, monkeypatch, tmp_path / "out", f"{GRAPH}/global")
    tables = [pd.read_csv(path, sep="\t") for path in (out / "values.tsv", study.folder / "data" / "scans.tsv")]
    means = tables[0].merge(tables[1], on=["subject", "session"]).groupby("subject")[["clustering", "mean_fd"]].mean()
    people = pd.read_csv(study.folder / "data" / "participants.tsv", sep="\t").join(means, on="subject")
    fit = smf.ols("clustering ~ group + age + mean_fd", people).fit()
    (row,) = study.table("hypothesis").query("denoise == 'clean' and metric == 'clustering'").itertuples()
    assert (row.beta, row.t) == pytest.approx((fit.params["group[T.B]"], fit.tvalues["group[T.B]"]), rel=1e-5)
    assert study.table("hypothesis_joint").contrast[0] == "group: B - A"


def test_an_export_holds_the_cells_matrices_graphs_and_values(study, monkeypatch, tmp_path):
    out = exported(study, monkeypatch, tmp_path / "out", f"{GRAPH}/global".replace("clean", "none"))
    scan = pd.read_csv(out / "values.tsv", sep="\t").iloc[3]
    series = np.load(study.folder / "data" / "series" / f"sub-{scan.subject:02}_ses-{scan.session}_run-1.npy")
    np.testing.assert_allclose(np.loadtxt(out / scan.matrix), fcverse.estimate_fc(series, "pearson"), atol=1e-6)
    graph = nx.read_graphml(out / scan.graph)
    assert graph.number_of_edges() == 83
    assert graph.nodes["0"]["name"] == pd.read_csv(out / "parcels.tsv", sep="\t").name[0] == "L_Visual_1"
    lengths = [d for _, row in nx.all_pairs_dijkstra_path_length(graph, weight="length") for d in row.values()]
    assert scan.diameter == pytest.approx(max(lengths))


def test_the_exported_study_runs_elsewhere_and_gives_the_same_numbers(study, monkeypatch, tmp_path):
    out = exported(study, monkeypatch, tmp_path / "out")
    again = Study(out, yaml.safe_load((out / "study.yaml").read_text()))
    assert again.config["levels"] == {"denoise": {"clean": CLEAN}}
    again.run()
    for name in ("icc", "qcfc", "fingerprint"):
        before = study.table(name).query("denoise == 'clean' and metric == 'edges'").reset_index(drop=True)
        pd.testing.assert_frame_equal(again.table(name), before, check_dtype=False)
    assert again.table("recommendation").status.tolist() == ["only"]


def test_methods_say_what_ran_and_cite_what_they_mention(study, monkeypatch, tmp_path):
    text = (exported(study, monkeypatch, tmp_path / "a") / "methods.md").read_text(encoding="utf-8")
    for words in ("48 scans of 24 subjects", "first 200", "mean over parcels", f"numpy {np.__version__}", "Finn ES"):
        assert words in text
    assert "selected for FC edges" in text
    assert "Rubinov" not in text
    other = exported(study, monkeypatch, tmp_path / "b", f"{GRAPH}/global".replace("clean", "none"))
    text = (other / "methods.md").read_text(encoding="utf-8")
    for words in ("No further confounds", "percent = 30", "Rubinov M", "Blondel VD"):
        assert words in text


def test_an_export_refuses_to_overwrite_to_guess_or_to_describe_what_did_not_run(study, monkeypatch, tmp_path):
    (tmp_path / "methods.md").write_text("mine")
    with pytest.raises(InputError, match="overwrites nothing"):
        exported(study, monkeypatch, tmp_path)
    with pytest.raises(InputError, match="Did you mean 'all/clean/none/pearson/edges'"):
        exported(study, monkeypatch, tmp_path / "out", "all/clean/none/pearsen/edges")
    changed = study.folder / "changed.yaml"
    changed.write_text(study.file.read_text().replace("keep_frames: 200", "keep_frames: 190"))
    with pytest.raises(InputError, match="Run the study again"):
        exported(study, monkeypatch, tmp_path / "out", f"{GRAPH}/global", changed)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("methods.md", "mine")]


def test_cells_are_scored_on_shared_scans_and_one_that_lost_many_on_its_own(study, monkeypatch, tmp_path):
    monkeypatch.chdir(study.folder)
    plan = study.plan()
    task = Task(plan.root, StoredPlan(store_plan(tmp_path, plan.entries())), plan.jobs["verdict"])
    finished = Finished(task, task["cells"])
    (first, second), _ = finished.by_source.values()
    ordered = sorted(first.scans)
    finished.by_source[first.values][:] = [
        replace(first, scans=frozenset(ordered[2:])),
        replace(second, scans=frozenset(ordered[20:])),
    ]
    shared = shared_scans((cell.scans for cell in finished), 0.1)
    scorer = scorer_of(design := finished.design(shared), resamples=100)
    cells = list(contenders(finished, shared, scorer, draw(design, 100, 0)))
    assert [bool(cell.apart) for cell in cells] == [False, True, False, False]
    for cell, stored, lost in ((cells[1], second, 10), (cells[3], list(finished)[3], 1)):
        with task.open(stored.values) as measured:
            pairs = measured["values/clustering"].reshape(24, 2)[lost:]
        between, within = 2 * pairs.mean(axis=1).var(ddof=1), pairs.var(axis=1, ddof=1).mean()
        score = cell.score("clustering", "icc")
        assert (score.value, score.n_subjects) == pytest.approx(((between - within) / (between + within), 24 - lost))


def test_the_control_takes_a_name_that_is_free(study):
    grid = study.config["grid"] | {"denoise": ["none", "noise_control"]}
    other = Study(study.folder / "other", study.config | {"grid": grid})
    for key in ("scans", "participants"):
        other.config[key] = str(study.folder / study.config[key])
    jobs = other.save(parcellations={"all": {}}).plan().jobs
    assert jobs["signals/all/noise_control_/none"].spec["denoise"]["randomise_phase"]
    assert not jobs["signals/all/noise_control/none"].spec["denoise"]["randomise_phase"]


def test_after_a_crash_of_a_cell_and_of_the_control_the_verdict_is_partial(study, tmp_path):
    crashing = [f"graph_scores/{GRAPH}/global", "edge_scores/all/noise_control/none/pearson"]
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, sys\nif sys.orig_argv[-1] in {crashing}:\n    os._exit(1)\n"
    )
    shutil.copytree(study.root, tmp_path / "results" / "study")
    for name in (*crashing, "verdict", "hypothesis"):
        (study.root / f"{name}.npz").unlink()
    try:
        study.run(succeeds=False, PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
        (main,) = study.table("recommendation").query("main").itertuples()
        assert (main.cell, main.partial) == ("all/clean/none/pearson/edges", True)
        assert "lacks 1 cell" in main.doubt
        assert study.table("hypothesis_joint").partial.all()
        assert "noise_control" in set(study.table("notes").table)
    finally:
        shutil.copytree(tmp_path / "results" / "study", study.root, dirs_exist_ok=True)
