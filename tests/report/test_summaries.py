"""The numbers that the figures and the page compute or carry themselves."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from fcverse.report.page import page
from fcverse.results.figures import motion
from fcverse.results.figures.brain import outlines
from fcverse.results.study import StudyResults
from fcverse.results.tsv import write_tsv
from report.synthetic import NODES, write_results


@pytest.mark.parametrize("df", [[1], [2], [56, 20], [1000], [40_000]])
def test_the_chance_curve_is_the_exact_distribution_of_r(df):
    exact = np.mean([np.diff(stats.beta(n / 2, n / 2, -1, 2).cdf(motion.R_BOUNDS)) for n in df], axis=0)
    np.testing.assert_allclose(motion.null_shares(df), exact, atol=2e-4)


def test_edges_are_binned_by_their_own_distance(tmp_path):
    cell = write_results(tmp_path, parcellations=1, models=[]).cell("schaefer100/none/classic/pearson")
    length = np.tile(pdist(cell.parcels[["x", "y", "z"]]), 4)
    with cell.open("scores") as scored:
        r = scored["qcfc_r"].ravel()
    rows = motion.distance_rows(cell)
    assert rows.edges.sum() == 4 * NODES * (NODES - 1) / 2
    bounds = np.linspace(0, length.max(), motion.DISTANCE_BINS + 1)
    for column, values in (("r", r), ("size", abs(r))):
        expected = stats.binned_statistic(length, values, bins=bounds).statistic
        np.testing.assert_allclose(rows.groupby("near")[column].first(), expected)


def test_the_outlines_lie_where_nilearn_draws_them():
    from nilearn.plotting.glass_brain import _get_json_and_transform

    ours = np.array([line[0] for shape in outlines() for line in shape["coordinates"]])
    for direction, shift in (("z", (0, 0)), ("x", (195, -20))):
        file, transform = _get_json_and_transform(direction)
        starts = transform.transform([path["items"][0]["pts"][0] for path in json.loads(file.read_text())["paths"]])
        assert abs(ours[:, None] - starts - shift).max(axis=2).min(axis=0).max() < 0.051


def test_the_page_shows_numbers_as_python_rounds_them(browser, tmp_path):
    scores = (np.arange(-3, 3)[:, None] * 137 + [0.46, 0.54]).ravel() / 1000
    p = [1.2345e-30, 0.00049951, 0.0004994, 1, 0, np.inf, 0.0104999, 0.01051, np.nan, 0.5, 0.25, 0.125]
    table = pd.DataFrame({"score": scores, "p": p, "n_edges": 10 ** np.arange(12), "name": ["007", None] * 6})
    write_tsv(tmp_path / "tables" / "confound_excluded.tsv", list(table), [table])
    study = StudyResults(tmp_path, {"config": {"name": "numbers"}})
    (tmp_path / "report.html").write_bytes(page(study, []))
    shown = pd.DataFrame(browser.open(tmp_path / "report.html").rows("#table-confound_excluded"))
    assert list(shown.score) == [f"{score:.3f}" for score in scores]
    assert list(shown.p[:9]) == ["1.23e-30", "0.000500", "0.000499", "1.000", "0.000", "", "0.010", "0.011", ""]
    assert list(shown["n edges"]) == [str(count) for count in table.n_edges]
    assert list(shown.name[:2]) == ["007", ""]
