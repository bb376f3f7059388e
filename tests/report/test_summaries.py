"""The numbers that the report computes or carries itself."""

import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fcverse.report.contents import MOST_ROWS, contents
from fcverse.report.edges import DISTANCE_BINS, R_BINS, by_distance, node_means, null_shares, r_shares
from fcverse.report.outlines import outlines
from fcverse.report.scores import short
from fcverse.report.written import Written, packed
from fcverse.results.tsv import write_tsv

BOUNDS = np.linspace(-1, 1, R_BINS + 1)


def with_gaps(shape):
    random = np.random.default_rng(0)
    return np.where(random.uniform(size=shape) < 0.1, np.nan, random.uniform(-1, 1, shape))


def test_shares_of_r_are_numpys_histogram():
    r = np.append(with_gaps(500), [-1, 1])
    known = r[~np.isnan(r)]
    np.testing.assert_allclose(r_shares(r), np.histogram(known, BOUNDS)[0] / len(known))


@pytest.mark.parametrize("df", [[1], [2], [56, 20], [1000], [40_000]])
def test_the_chance_curve_is_the_exact_distribution_of_r(df):
    exact = np.mean([np.diff(stats.beta(n / 2, n / 2, -1, 2).cdf(BOUNDS)) for n in df], axis=0)
    np.testing.assert_allclose(null_shares(df), exact, atol=1e-4)


def test_edges_are_binned_by_their_own_distance():
    xyz, r = np.random.default_rng(1).normal(0, 40, (20, 3)), with_gaps((3, 190))
    xyz[4] = np.nan
    length = np.tile([np.linalg.norm(a - b) for a, b in combinations(xyz, 2)], (3, 1))
    known = ~np.isnan(r + length)
    bins = np.linspace(0, length[known].max(), DISTANCE_BINS + 1)
    found = by_distance(r, xyz)
    np.testing.assert_array_equal(found.counts, np.histogram2d(length[known], r[known], [bins, BOUNDS])[0])
    for ours, values in ((found.mean_r, r[known]), (found.mean_abs_r, abs(r[known]))):
        np.testing.assert_allclose(ours, stats.binned_statistic(length[known], values, bins=bins).statistic)
    assert by_distance(r, np.zeros((20, 3))) is None


def test_a_node_gets_the_mean_of_its_row():
    matrix, edges = np.full((9, 9), np.nan), with_gaps(36)
    matrix[np.triu_indices(9, 1)] = matrix.T[np.triu_indices(9, 1)] = edges
    np.testing.assert_allclose(node_means(edges, 9), np.nanmean(matrix, axis=1))


def test_the_outlines_lie_where_nilearn_draws_them():
    from nilearn.plotting.glass_brain import _get_json_and_transform

    for view, direction in (("side", "x"), ("top", "z")):
        file, transform = _get_json_and_transform(direction)
        for ours, theirs in zip(outlines()[view], json.loads(file.read_text())["paths"], strict=True):
            ends = transform.transform([theirs["items"][0]["pts"][0], theirs["items"][-1]["pts"][-1]])
            points = [pair.split(",") for pair in ours["d"].translate(str.maketrans("MCL", "   ")).split()]
            np.testing.assert_allclose(np.array(points, float)[[0, -1]], ends, atol=0.051)


@given(st.integers(-999, 999), st.sampled_from([0.46, 0.49, 0.51, 0.54]))
def test_a_shortened_score_rounds_as_the_whole_one_does(thousandths, rest):
    value = (thousandths + rest) / 1000
    assert round(short(value) * (1 + 1e-12), 3) == round(value, 3)


def written(folder, **tables):
    for name, rows in tables.items():
        write_tsv(folder / "tables" / f"{name}.tsv", list(rows[0]), rows)
    return Written(folder, [f"tables/{name}.tsv" for name in tables])


def test_text_comes_back_as_it_was_and_names_stay_text(tmp_path):
    rows = [
        {"subject": "010", "r": -0.5, "note": '=1+1\t"a"\nb'},
        {"subject": "1e3", "r": np.inf, "note": "x" * 200_000},
    ]
    subject, r, note = packed(list(written(tmp_path, some=rows).rows("some")))["columns"]
    assert subject["texts"] == ["010", "1e3"]
    assert r["numbers"] == [-0.5, None]
    assert note["texts"] == [row["note"] for row in rows]


def test_long_tables_are_cut_and_marked_and_repeated_exclusions_are_joined(tmp_path):
    excluded = [{"band": band, "kind": "scan", "subject": "07", "reason": "short"} for band in "abc"]
    full, over = ([{"n": n} for n in range(count)] for count in (MOST_ROWS, MOST_ROWS + 1))
    found = contents(written(tmp_path, full=full, over=over, excluded=excluded), {"rerun": []}, [], None)["tables"]
    assert [(found[name]["count"], found[name]["cut"]) for name in ("full", "over")] == [
        (MOST_ROWS, False),
        (MOST_ROWS, True),
    ]
    assert {"name": "times", "numbers": [3]} in found["excluded"]["columns"]
