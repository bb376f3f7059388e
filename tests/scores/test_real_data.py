"""The reference values of two public cohorts, from plain Pearson edges."""

import numpy as np
import pandas as pd
import pytest

from fcverse.methods.scores.motion import score_motion
from fcverse.methods.scores.options import ScoreOptions
from fcverse.stats.design import Parcels
from plain.cohorts import edge_scores, make_design


def read(folder, parcels):
    scans, people = (pd.read_csv(folder / f"{name}.tsv", sep="\t", dtype=str) for name in ("scans", "participants"))
    scans, table = scans.merge(people, on="subject"), pd.read_csv(folder / parcels, sep="\t")
    kept, edges = [], []
    for row, path in enumerate(scans.path):
        series = np.load(folder / path).astype(float)
        if (np.ptp(series, axis=0) > 0).all():
            kept.append(row)
            edges.append(np.corrcoef(series.T)[np.triu_indices(len(table), 1)])
    columns = {name: column.to_numpy(str) for name, column in scans.iloc[kept].items()}
    return columns, np.array(edges), Parcels(xyz=table[["x", "y", "z"]].to_numpy())


def test_hcp60(data):
    scans, edges, parcels = read(data / "hcp60", "parcels.tsv")
    design = make_design(
        **{name: scans[name] for name in ("subject", "session", "run")},
        covariates={"age": scans["age"].astype(float), "sex": scans["sex"]},
        motion={"mean_rms": scans["mean_rms"].astype(float)},
    )
    tables = edge_scores(edges, design, parcels).tables
    (icc, _), (qcfc,), (fingerprint,) = tables["icc"], tables["qcfc"], tables["fingerprint"]
    found = [
        icc["icc"],
        qcfc["median_abs_r"],
        qcfc["share_significant"],
        qcfc["distance_r"],
        fingerprint["accuracy_all_pairs"],
    ]
    assert found == pytest.approx([0.2993, 0.0951, 0.0612, -0.0081, 0.6194], abs=5e-5)
    assert qcfc["chance_median_abs_r"] == pytest.approx(0.090, abs=5e-4)
    assert icc["n_low_motion_strict"] == 14
    assert score_motion(design, ScoreOptions(), 0)["icc"][0] == pytest.approx(0.7838, abs=5e-5)


def test_abide(data):
    scans, edges, parcels = read(data / "abide", "parcels_aal.tsv")
    design = make_design(
        subject=scans["subject"],
        site=scans["site"],
        covariates={"age": scans["age"].astype(float), "sex": scans["sex"]},
        motion={"mean_fd": scans["mean_fd"].astype(float)},
    )
    scored = edge_scores(edges, design, parcels, permutations=99)
    (qcfc,) = scored.tables["qcfc"]
    assert [qcfc["median_abs_r"], qcfc["share_significant"]] == pytest.approx([0.0800, 0.5979], abs=5e-5)
    assert (qcfc["n_subjects"], qcfc["p_permutation"]) == (986, 0.01)
    assert scored.notes["icc"] == "no subject has more than one scan"
