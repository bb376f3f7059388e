"""What a run replaces is kept. tests/workflow/test_runs.py shows it through Snakemake."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import fcverse
from fcverse.core.atomic import write_bytes
from fcverse.core.errors import InputError
from fcverse.results import history
from results.commands import exported
from results.releases import unpack_release
from studies import Study, simulated_study

GRAPH = "all/gsr/none/pearson/pos/prop30/weighted/nodal_degree"


def contents(folder, pattern="*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def run(study):
    """The entry that the run leaves, if any."""
    entry = history.keep(study.root)
    study.perform()
    return entry if entry and history.settle(study.root, entry) else None


@pytest.mark.parametrize(("format_number", "release"), [(1, "0.1.0"), (2, "0.2.0")])
def test_another_releases_results_are_kept_whole(tmp_path, monkeypatch, format_number, release):
    unpack_release(format_number, tmp_path)
    monkeypatch.chdir(tmp_path)
    study = Study(tmp_path, yaml.safe_load(Path("study.yaml").read_text()))
    before = {path: text for path, text in contents(study.root).items() if not str(path).startswith(".")}
    published = fcverse.open_study(study.root)
    cell, figures = published.recommended().id, published.figures
    fc, degrees = published.cell(GRAPH).fc(), published.cell(GRAPH).values("nodal_degree")

    entry = history.keep(study.root)
    write_bytes(study.root / "series/all.npz", b"of a run that was killed")
    grid = {"denoise": ["gsr"], "band": ["none"], "estimator": ["pearson"]}
    del study.config["hypothesis"]
    study.config.pop("prediction", None)
    assert run(study.save(grid=grid, min_dof=12)) == entry
    assert entry.name.endswith(release) and contents(entry) == before
    assert fcverse.open_study(study.root).provenance["release"].startswith(fcverse.__version__)

    alone = shutil.copytree(entry, tmp_path / "sent on")
    shutil.rmtree("data")
    for folder in (entry, alone):
        kept = fcverse.open_study(folder)
        assert (kept.recommended().id, kept.figures) == (cell, figures)
        np.testing.assert_array_equal(kept.cell(GRAPH).fc(), fc)
        np.testing.assert_array_equal(kept.cell(GRAPH).values("nodal_degree"), degrees)
    assert (exported(entry) / "values.tsv").is_file()
    assert (entry / f"metrics/{GRAPH}.npz").samefile(study.root / f"metrics/{GRAPH}.npz")


def test_within_a_release_the_tables_are_kept_and_what_did_not_change_takes_no_room(tmp_path):
    study = simulated_study(tmp_path, {"subjects": 8}, verdict={"noise_control": False}, agreement=True)
    grid = {"estimator": ["pearson", "spearman"], "filter": ["prop30"], "metric": ["global_efficiency"]}
    assert run(study.save(grid=grid)) is None
    tables, report = contents(study.root / "tables"), (study.root / "report.html").read_bytes()
    fc = fcverse.open_study(study.root).cell("all/none/none/pearson").fc()
    assert not history.settle(study.root, history.keep(study.root))
    assert not (study.root / "history").exists()

    first = run(study.save(agreement=False))
    assert not (study.root / "tables/estimator_agreement.tsv").exists()
    assert contents(first / "tables") == tables and (first / "report.html").read_bytes() == report
    assert not contents(first, "*.npz")
    same = [path for path, text in contents(study.root / "tables").items() if tables[path] == text]
    assert len(same) > 10 and all((first / "tables" / path).samefile(study.root / "tables" / path) for path in same)
    np.testing.assert_array_equal(fcverse.open_study(first).cell("all/none/none/pearson").fc(), fc)

    second = run(study.save(min_dof=12))
    assert second != first == sorted(first.parent.iterdir())[0] and contents(first / "tables") == tables
    assert len(fcverse.open_study(first).table("estimator_agreement")) > 0
    with pytest.raises(InputError, match="a later run replaced"):
        fcverse.open_study(first).cell("all/none/none/pearson").fc()
    assert fcverse.open_study(first).plot("pareto", metric="global_efficiency").datasets["rows"]


def test_without_hard_links_the_files_are_copied(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    unpack_release(2, tmp_path)
    monkeypatch.setattr(Path, "hardlink_to", refuse)
    root = tmp_path / "results/lab"
    entry, tables = history.keep(root), contents(root / "tables")
    (root / "tables/icc.tsv").unlink()
    assert history.settle(root, entry) and contents(entry / "tables") == tables
