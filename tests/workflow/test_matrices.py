"""A study of ready FC matrices gives the results of the series behind them."""

import numpy as np
import pandas as pd
import pytest

from fcverse.app.cli.main import main
from fcverse.core.errors import InputError
from studies import QUICK, Study, simulated_study

SCORES = ("icc", "qcfc", "fingerprint")


def as_matrices(scans, source, folder, scale):
    """The scan table for the same scans as matrices, which are saved in the folder."""
    folder.mkdir(exist_ok=True)
    for row, path in enumerate(scans.path):
        r = np.corrcoef(np.load(source / path).astype(float).T)
        np.save(folder / f"{scale}{row}.npy", r if scale == "r" else np.arctanh(r - np.diag(r.diagonal())))
    return scans.drop(columns=["path", "tr"]).assign(matrix_path=[f"{scale}{row}.npy" for row in range(len(scans))])


def numbers(study, name, **levels):
    table = study.table(name)
    for axis, level in levels.items():
        table = table[table[axis] == level]
    return table.select_dtypes("number").drop(columns="dof", errors="ignore").reset_index(drop=True)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    analyses = {"hypothesis": {"variable": "trait"}, "prediction": {"outcomes": ["trait"], "permutations": 20}}
    grid = {"filter": ["prop30", "mst"], "metric": ["global_efficiency"]}
    series = simulated_study(tmp_path_factory.mktemp("series"), {"subjects": 16}, grid=grid, **analyses)
    data, folder = series.folder / "data", tmp_path_factory.mktemp("matrices")
    scans = pd.read_csv(data / "scans.tsv", sep="\t", dtype=str)
    both = [as_matrices(scans, data, folder, "r"), as_matrices(scans, data, folder, "z").assign(estimator="pearson")]
    both = pd.concat([table.assign(matrix_scale=scale) for table, scale in zip(both, "rz", strict=True)])
    both.to_csv(folder / "scans.tsv", sep="\t", index=False)
    matrices = Study(folder, dict(series.config)).save(
        scans="scans.tsv",
        participants=str(data / "participants.tsv"),
        parcellations={"all": {"parcels": str(data / "parcels.tsv")}},
        levels={"estimator": {"z": {"base": "supplied", "fisher": True}}},
        grid=grid | {"denoise": ["none", "6p"], "band": ["none", "classic"]},
    )
    matrices.config["grid"]["estimator"] = ["supplied", "pearson", "z", "partial"]
    for study in (series, matrices.save()):
        study.perform()
    return series, matrices


@pytest.mark.parametrize("estimator", ["supplied", "pearson"])
@pytest.mark.parametrize("name", [*SCORES, "hypothesis", "prediction"])
def test_matrices_give_what_series_give(studies, name, estimator):
    expected, found = numbers(studies[0], name), numbers(studies[1], name, estimator=estimator)
    shared = [column for column in expected if column in found and not column.startswith(("p_fwe", "position"))]
    assert len(expected) and len(shared) > 2
    pd.testing.assert_frame_equal(found[shared], expected[shared], atol=1e-6, check_dtype=False)


def test_what_needs_series_is_skipped_with_its_reason(studies):
    cells = studies[1].table("cells").query("metric == 'edges'").set_index(["denoise", "band", "estimator"])
    assert cells.query("status == 'ok'").index.tolist() == [
        ("none", "none", one) for one in ("supplied", "pearson", "z")
    ]
    assert cells.reason["6p", "none", "z"].startswith("denoising needs series")
    assert cells.reason["none", "classic", "z"].startswith("a band needs series")
    assert cells.reason["none", "none", "partial"].startswith("this estimator needs series")
    assert len(studies[1].table("recommendation")) == 2


def test_check_describes_the_matrices(studies, monkeypatch, capsys):
    monkeypatch.chdir(studies[1].folder)
    assert main(["check", "study.yaml"]) == 0
    said = capsys.readouterr().out
    assert "all: matrices of 12 x 12 parcels (pearson as z, supplied as r)" in said
    assert "No data for 12 cells of all/6p/none: denoising needs series" in said
    assert "No data for 3 cells of all/none/none/partial: this estimator needs series" in said


def test_the_scale_is_never_guessed_and_a_copy_is_refused(tmp_path):
    study = simulated_study(tmp_path, {"subjects": 4}, confounds=True, grid={"band": ["none"]})
    data = tmp_path / "data"
    scans = as_matrices(pd.read_csv(data / "scans.tsv", sep="\t", dtype=str), data, data, "r")
    scans.drop(columns="mean_fd").to_csv(data / "scans.tsv", sep="\t", index=False)
    with pytest.raises(InputError, match="Say whether the matrix holds `r` or Fisher's `z`"):
        study.plan()
    study.save(matrix_scale="r").perform()
    assert study.table("cells").estimator.tolist() == ["supplied"]
    np.save(data / "r1.npy", np.load(data / "r0.npy").round(2))
    with pytest.raises(InputError, match=r"\(r0.npy\) and .* \(r1.npy\) hold the same data"):
        study.perform()


def test_hcp60_as_matrices_gives_the_scores_of_its_series(data, tmp_path):
    source = data / "hcp60"
    config = {"name": "hcp", "participants": str(source / "participants.tsv"), "covariates": ["age", "sex"]}
    config |= {"parcellations": {"all": {"parcels": str(source / "parcels.tsv")}}, "motion": "mean_rms"}
    config |= {"grid": {"band": ["none"]}, "scores": QUICK, "verdict": {"noise_control": False}}
    scans = as_matrices(pd.read_csv(source / "scans.tsv", sep="\t", dtype=str), source, tmp_path / "matrices", "z")
    scans.to_csv(tmp_path / "matrices/scans.tsv", sep="\t", index=False)
    series = Study(tmp_path / "series", dict(config)).save(scans=str(source / "scans.tsv"))
    matrices = Study(tmp_path / "matrices", dict(config)).save(scans="scans.tsv", matrix_scale="z")
    for study in (series, matrices):
        study.perform()
    for name in SCORES:
        expected, found = numbers(series, name), numbers(matrices, name).dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(found, expected[found.columns], atol=1e-9)
    assert matrices.table("qcfc").median_abs_r[0] == pytest.approx(0.0951, abs=1e-4)
