"""One small study, run through Snakemake, then changed and damaged in the ways that users manage."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pingouin
import pytest

import fcverse
from studies import simulated_study

GRID = {"estimator": ["pearson", "spearman"], "transform": ["exp", "div"], "filter": ["mst"], "weighting": ["binary"]}
FC = "all/none/none/pearson"
GRAPH = f"{FC}/exp/mst/binary/global"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "a lab's $HOME {old}"
    study = simulated_study(folder, grid=GRID, covariates=["age"], verdict={"noise_control": False})
    os.utime(next((folder / "data" / "series").iterdir()), (2**32, 2**32))  # from a machine with a wrong clock
    study.run()
    return study, dict(study.config), study.tables()


@pytest.fixture
def study(first_run):
    """The finished study. A test may change its config, but must leave its results whole."""
    study, config, _ = first_run
    study.config = dict(config)
    return study.save()


@pytest.fixture
def unbroken(first_run):
    return first_run[2]


def of_cells(study, names):
    """Those jobs that are not summaries of the whole study."""
    jobs = study.plan().jobs
    return {name for name in names if not jobs[name].gathers and name.count("/") > 0}


def fcverse_command(study, *words):
    command = [sys.executable, "-c", "import sys, fcverse.app.cli.main as cli; sys.exit(cli.main())", *words]
    return subprocess.run(command, cwd=study.folder, capture_output=True, text=True)


def test_tables_equal_the_notebook_functions_scored_by_pingouin(study):
    scans = pd.read_csv(study.folder / "data" / "scans.tsv", sep="\t")
    matrices = [fcverse.estimate_fc(np.load(study.folder / "data" / path), "spearman") for path in scans.path]
    graphs = [fcverse.build_graph(fc, "div", "mst") for fc in matrices]
    scans["value"] = [fcverse.measure_graph(graph, ["global"], "binary")["global_efficiency"] for graph in graphs]
    cell = "estimator == 'spearman' and transform == 'div' and metric == 'global_efficiency'"

    expected = pingouin.intraclass_corr(scans, "subject", "session", "value").ICC[0]
    assert study.table("icc").query(cell).icc.item() == pytest.approx(expected)

    scans = scans.merge(pd.read_csv(study.folder / "data" / "participants.tsv", sep="\t"))
    each = [pingouin.partial_corr(one, "value", "mean_fd", "age").r.item() for _, one in scans.groupby("session")]
    assert study.table("qcfc").query(cell).median_abs_r.item() == pytest.approx(np.abs(each).mean())

    with fcverse.open_result(study.root / "fc/all/none/none/spearman.npz") as stored:
        assert stored["fc/sub-01_ses-1_run-1"] == pytest.approx(matrices[0][np.triu_indices(12, 1)])


def test_equal_cells_share_one_result(study):
    cells = study.table("cells").query("estimator == 'pearson'").set_index("transform")
    assert cells.same_as["div"] == GRAPH
    assert pd.isna(cells.same_as["exp"])
    assert cells.target["div"] == cells.target["exp"] == f"results/study/graph_scores/{GRAPH}.npz"
    assert not (study.root / "metrics" / FC / "div").exists()


def test_a_constant_metric_has_a_reason_in_place_of_an_icc(study):
    clustering = study.table("icc").query("metric == 'clustering'")
    assert len(clustering) == 4
    assert clustering.icc.isna().all()
    assert clustering.reason.notna().all()


def test_provenance_names_config_versions_inputs_and_time(study):
    provenance = json.loads((study.root / "provenance.json").read_text())
    assert provenance["config"]["covariates"] == ["age"]
    assert provenance["versions"]["numpy"] == [np.__version__]
    assert len(provenance["inputs"]) >= 24 + 2
    assert provenance["stages"]["fc"]["measured"] == 2
    assert provenance["stages"]["fc"]["cpu_seconds"] > 0


def test_without_snakemakes_metadata_only_what_changed_is_recomputed(study):
    shutil.move(study.folder / ".snakemake", study.folder / "aside")
    try:
        assert study.would_run() == set()
        study.save(covariates=[])
        stages = {name.partition("/")[0] for name in of_cells(study, study.would_run())}
        assert stages == {"sample", "edge_scores", "graph_scores"}
    finally:
        shutil.rmtree(study.folder / ".snakemake")
        shutil.move(study.folder / "aside", study.folder / ".snakemake")


def test_a_new_level_computes_only_its_own_cells(study, unbroken):
    before = {path: path.stat().st_mtime_ns for path in study.root.glob("*/all/**/*.npz")}
    study.save(grid=GRID | {"metric": ["global", "nodal_degree"]}).run()
    after = {path: path.stat().st_mtime_ns for path in study.root.glob("*/all/**/*.npz")}
    assert before.items() <= after.items()
    assert {path.name for path in after.keys() - before.keys()} == {"nodal_degree.npz"}
    assert "nodal_degree" in set(study.table("icc").metric)

    study.save(grid=GRID).run()
    assert study.tables() == unbroken


def test_a_changed_input_file_changes_the_tables_even_with_its_old_time_and_size(study, unbroken):
    path = study.folder / "data" / "series" / "sub-01_ses-1_run-1.npy"
    original, stat = path.read_bytes(), path.stat()
    np.save(path, np.load(path)[:, ::-1].copy())
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    study.run()
    assert study.tables()["icc.tsv"] != unbroken["icc.tsv"]

    path.write_bytes(original)
    study.run(cores=2)
    assert study.tables() == unbroken


def test_a_crashed_cell_fails_alone_and_is_rerun_by_its_target(study, unbroken, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        f"if sys.orig_argv[-1] == 'metrics/{GRAPH}':\n"
        "    import numpy\n"
        "    numpy.unpackbits = lambda *_: 1 / 0\n"
    )
    shutil.rmtree(study.root / "metrics")
    shutil.rmtree(study.root / "graph_scores")
    said = study.run(succeeds=False, PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))

    cells = study.table("cells")
    failed = cells.query("status == 'failed'")
    assert failed[["estimator", "transform"]].to_numpy().tolist() == [["pearson", "exp"], ["pearson", "div"]]
    assert failed.reason.str.contains("ZeroDivisionError").all()
    assert set(cells.drop(failed.index).status) == {"ok"}
    assert set(study.table("icc").query("metric == 'diameter'").estimator) == {"spearman"}
    assert f"fcverse run study.yaml -- results/study/metrics/{GRAPH}.npz" in said
    status = fcverse_command(study, "status", "study.yaml")
    assert status.returncode == 1
    assert "4 done, 0 running, 0 pending, 0 skipped, 2 failed" in status.stdout
    assert "ZeroDivisionError" in status.stdout

    assert "2 of 2 steps" in study.run("--", failed.target.iloc[0])
    finished = fcverse_command(study, "run", "study.yaml", "--cores", "1")
    assert finished.returncode == 0
    assert "6 cells: 6 ok." in finished.stderr
    assert "jobid" not in finished.stderr
    assert study.tables() == unbroken


def test_truncated_corrupt_and_foreign_results_are_recomputed(study, unbroken):
    cut = study.root / f"graph_scores/{GRAPH}.npz"
    cut.write_bytes(cut.read_bytes()[:500])
    shutil.copy(study.root / "edge_scores/all/none/none/spearman.npz", study.root / f"edge_scores/{FC}.npz")
    flipped = study.root / "fc/all/none/none/spearman.npz"
    content = bytearray(flipped.read_bytes())
    content[400] ^= 0xFF
    flipped.write_bytes(content)

    planned = study.would_run()
    assert {f"graph_scores/{GRAPH}", f"edge_scores/{FC}", "fc/all/none/none/spearman"} <= planned
    assert f"fc/{FC}" not in planned
    study.run()
    assert study.tables() == unbroken


def test_a_broken_study_is_refused_without_a_traceback(study):
    said = study.save(covariates=["aeg"], grid={"estimator": ["pearsn"]}).run(succeeds=False)
    assert "2 problems" in said
    assert "Traceback" not in said
    assert "Building DAG" not in said


def test_it_works_as_a_module(study, unbroken):
    from fcverse.core.folders import WORKFLOW

    (study.folder / "Snakefile").write_text(
        'configfile: "study.yaml"\n'
        f'module fcverse:\n    snakefile: "{WORKFLOW}/Snakefile"\n    config: config\n'
        "use rule * from fcverse as fcverse_*\n"
        'rule mine:\n    default_target: True\n    input: rules.fcverse_all.input\n    output: "mine.tsv"\n'
        '    shell: "cp results/study/tables/icc.tsv {output}"\n'
    )
    (study.root / f"edge_scores/{FC}.npz").unlink()
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    done = subprocess.run(command, cwd=study.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (study.folder / "mine.tsv").read_text() == unbroken["icc.tsv"]
    assert (study.root / f"edge_scores/{FC}.npz").exists()
