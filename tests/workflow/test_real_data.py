"""Reference values on real cohorts, through Snakemake."""

import pytest

from studies import QUICK, Study

QUIET = {"scores": QUICK, "verdict": {"noise_control": False}}


def hcp60(folder, data, grid):
    source = data / "hcp60"
    config = {"scans": str(source / "scans.tsv"), "participants": str(source / "participants.tsv")}
    config |= {"name": "hcp60", "parcellations": {"wholebrain": {"parcels": str(source / "parcels.tsv")}}}
    study = Study(folder, config).save(motion="mean_rms", covariates=["age", "sex"], grid=grid, **QUIET)
    study.perform()
    return study


def test_hcp60_edges(tmp_path, data):
    study = hcp60(tmp_path, data, {"band": ["none", "classic", "slow4", "slow2"], "estimator": ["pearson", "partial"]})
    expected = {
        ("none", "pearson"): [0.2993, 0.0951, 0.0612, -0.0081, 0.6194],
        ("none", "partial"): [0.1480, 0.1070, 0.0760, 0.0011, 0.3125],
        ("classic", "pearson"): [0.2903, 0.0939, 0.0560, -0.0006, 0.6083],
        ("slow4", "pearson"): [0.2325, 0.0916, 0.0516, -0.0220, 0.5278],
    }
    cells, icc, qcfc, fingerprint = (
        study.table(name).set_index(["band", "estimator"]) for name in ("cells", "icc", "qcfc", "fingerprint")
    )
    icc = icc.query("model == 'icc1'")
    assert set(cells.query("status == 'ok'").index) == set(expected)
    for cell, values in expected.items():
        motion = qcfc.loc[cell, ["median_abs_r", "share_significant", "distance_r"]]
        assert [icc.icc[cell], *motion, fingerprint.accuracy_all_pairs[cell]] == pytest.approx(values, abs=6e-5)
    assert "degrees of freedom" in cells.reason["slow2", "pearson"]
    assert "needs 238" in cells.reason["classic", "partial"]
    assert study.table("icc_motion").query("model == 'icc1'").icc.item() == pytest.approx(0.7838, abs=6e-5)


def test_hcp60_graphs(tmp_path, data):
    grid = {"filter": ["prop10", "tmfg", "omst"], "weighting": ["weighted", "normalized"]}
    icc = hcp60(tmp_path, data, grid).table("icc").query("model == 'icc1'")
    icc = icc.set_index(["filter", "weighting", "metric"]).icc
    expected = {
        ("prop10", "weighted"): [0.3142, 0.3843],
        ("prop10", "normalized"): [0.1823, 0.2699],
        ("tmfg", "normalized"): [0.0814, 0.1392],
        ("omst", "normalized"): [0.1309, 0.2780],
    }
    for cell, values in expected.items():
        assert [icc[*cell, "global_efficiency"], icc[*cell, "clustering"]] == pytest.approx(values, abs=6e-5)


def test_abide_has_mixed_trs_broken_parcels_and_no_retest(tmp_path, data):
    source = data / "abide"
    config = {"name": "abide", "scans": str(source / "scans.tsv"), "participants": str(source / "participants.tsv")}
    config |= {"parcellations": {"aal": {"parcels": str(source / "parcels_aal.tsv")}}, "grid": {"band": ["none"]}}
    study = Study(tmp_path, config).save(covariates=["age", "sex"], site="site", **QUIET)
    study.perform()

    qcfc = study.table("qcfc").iloc[0]
    assert [qcfc.median_abs_r, qcfc.share_significant] == pytest.approx([0.0800, 0.5979], abs=6e-5)
    assert qcfc.n_subjects == 986
    assert list(study.table("excluded").kind) == ["scan"] * 48
    summary = study.table("excluded_summary")
    assert summary.query("variable == 'mean_fd'").n_excluded.item() == 48
    assert summary.query("variable == 'site'").n_excluded.sum() == 48
    assert study.table("icc").empty
    assert "icc" in set(study.table("notes").table)
