import numpy as np
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas import DataFrame
from scipy import stats
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform

from fcverse import cross_modularity
from fcverse.analyses.structure.compare import ScanScores, compare_estimators
from fcverse.analyses.structure.subjects import Subjects
from fcverse.core.errors import InputError
from fcverse.methods.structure.coupling import Coupling
from fcverse.methods.structure.cuts import cut
from fcverse.methods.structure.modules import dendrogram
from fcverse.methods.structure.overlap import jaccard_table
from plain import cross_modularity as plain


def modular(seed, n=20):
    """A signed FC and a sparse SC that share four modules."""
    rng = np.random.default_rng(seed)
    module = rng.integers(4, size=n)
    together = module[:, None] == module
    fc = np.corrcoef(rng.normal(size=(4, 60))[module] + rng.normal(size=(n, 60)))
    sc = np.triu(rng.lognormal(size=(n, n)) * (rng.random((n, n)) < 0.1 + 0.7 * together), 1)
    return fc, sc + sc.T


def test_two_cliques_give_the_worked_value():
    cliques = block_diag(np.ones((4, 4)), np.ones((4, 4)))
    sc = cliques.copy()
    sc[0, 1] = sc[1, 0] = 0
    sc[0, 7] = sc[7, 0] = 1
    # The SC has 5 + 6 of its 12 edges inside, and degrees that sum to 11 and 13.
    q_sc, dice = 11 / 12 - (11 / 24) ** 2 - (13 / 24) ** 2, (10 / 11 + 1) / 2
    assert cross_modularity(cliques, sc, [1, 2]) == pytest.approx([0, (0.5 * q_sc * dice) ** (1 / 3)])


def test_a_structure_that_only_joins_modules_scores_zero():
    cliques = block_diag(np.ones((4, 4)), np.ones((4, 4)))
    sc = 1 - cliques
    sc[0, 1] = sc[1, 0] = 1
    assert cross_modularity(cliques, sc, [2]) == 0


@given(st.integers(0, 10_000), st.sampled_from([(None, None), (0.3, None), (0.2, 0.2), (0.07, 0.9), (1.0, 0.1)]))
def test_it_equals_the_plain_version(seed, densities):
    fc, sc = modular(seed)
    modules = [7, 1, 2, 3, 4, 12, 20, 25]
    found = cross_modularity(fc, sc, modules, fc_density=densities[0], sc_density=densities[1])
    assert found == pytest.approx(plain.chi(fc, sc, modules, *densities), abs=1e-9)


@given(st.integers(0, 10_000), st.integers(1, 20))
def test_modules_are_scipys_and_numbered_by_appearance(seed, m):
    graph = plain.cut(modular(seed)[0])
    labels, expected = dendrogram(graph).labels(m), plain.partition(graph, m)
    assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)
    assert list(dict.fromkeys(labels)) == list(range(1, labels.max() + 1))


def test_scale_sign_diagonal_form_and_parcel_order_change_nothing():
    fc, sc = modular(1)
    expected, order = cross_modularity(fc, sc, range(2, 7)), np.random.default_rng(0).permutation(20)
    assert expected.max() > 0.2
    for first, second in [
        (-3 * fc, 1e9 * sc),
        (fc + np.diag(np.full(20, np.inf)), sc + 50 * np.eye(20)),
        (np.tril(fc), np.triu(sc)),
        (fc, 1.5 * np.triu(sc) + 0.5 * np.tril(sc)),
        (fc[order][:, order], sc[order][:, order]),
    ]:
        assert cross_modularity(first, second, range(2, 7)) == pytest.approx(expected)


def test_planted_agreement_beats_every_shuffle_of_the_structure():
    fc, sc = modular(2, n=60)
    orders = map(np.random.default_rng(0).permutation, [60] * 99)
    assert max(cross_modularity(fc, sc[order][:, order]).max() for order in orders) < cross_modularity(fc, sc).max()


def test_a_cut_keeps_ties_together_and_a_graph_in_pieces_is_cut_by_its_forest():
    assert squareform(cut(np.array([3.0, 2, 2, -2, 1, 0]), 4, 1 / 3)).tolist() == [3, 2, 2, 2, 0, 0]
    assert squareform(cut(np.array([3.0, 2, 0, 1, 0, 0]), 4, None)).tolist() == [3, 2, 0, 0, 0, 0]


def test_an_fc_with_no_edge_scores_zero():
    assert not cross_modularity(np.eye(20), modular(0)[1]).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sc": np.ones((5, 5))}, "20 parcels and sc has 5"),
        ({"sc": np.eye(20)}, "no connection"),
        ({"fc": np.ones((30, 20))}, "expected N x N"),
        ({"fc": [["a"]]}, "real numbers"),
        ({"sc": np.where(np.eye(20, k=3), np.nan, 1)}, "from parcel 1 to parcel 4 is missing"),
        ({"modules": 5}, "whole numbers"),
        ({"modules": [0, 2]}, "whole numbers"),
        ({"fc_density": 10}, "at most 1"),
    ],
)
def test_bad_input_is_explained(change, message):
    with pytest.raises(InputError, match=message):
        cross_modularity(**dict(zip(("fc", "sc"), modular(0), strict=True)) | change)


def test_correlations_equal_pingouins():
    rng = np.random.default_rng(0)
    distance = rng.random(200)
    frame = DataFrame({"d": distance, "fc": rng.normal(size=200) - distance, "sc": rng.poisson(3 * (1 - distance))})
    expected = [
        found["r"].item()
        for method in ("pearson", "spearman")
        for found in (
            pingouin.corr(frame.fc, frame.sc, method=method),
            pingouin.partial_corr(frame, "fc", "sc", "d", method=method),
        )
    ]
    assert Coupling(frame.sc.to_numpy(float), distance).of(frame.fc.to_numpy()) == pytest.approx(expected)


def test_jaccard_counts_volume_and_parcels_of_no_area():
    table = jaccard_table(np.array([1, 1, 2, 2]), np.array(["a", "b", "b", ""]), np.array([1.0, 2, 3, 4]))
    rows = table.to_dict("records")
    found = {(row["module"], row["area"]): row["jaccard"] for row in rows}
    assert found == pytest.approx({(1, "a"): 1 / 3, (1, "b"): 2 / 6, (2, "a"): 0, (2, "b"): 3 / 9})


def test_a_subject_with_many_scans_counts_once_in_the_population():
    scans = np.array([[9.0], [1], [10], [2], [11]])
    assert Subjects(["c", "a", "c", "b", "c"]).population([scans, -scans]).tolist() == [2, -2]


def test_estimators_are_tested_on_subjects_and_on_shared_scans():
    rng = np.random.default_rng(0)
    ids, subjects = [f"scan{i}" for i in range(12)], [f"s{i // 2}" for i in range(12)]
    first, second, unknown = rng.random((12, 1, 3)), rng.random((12, 1, 3)) + 0.3, np.full((12, 4), np.nan)
    cells = {
        "a": ScanScores(ids, subjects, first, unknown),
        "b": ScanScores(ids[3:], subjects[3:], second[3:], unknown[3:]),
        "c": ScanScores(ids, subjects, first, unknown),
    }
    row, same, _ = compare_estimators(cells, [{"cut": "percolation"}]).to_dict("records")
    x, y = ([chi[3].max(), *(chi[i : i + 2].mean(axis=0).max() for i in range(4, 12, 2))] for chi in (first, second))
    assert row["n_subjects"] == 5
    assert row["u"] == sum(one > other for one in x for other in y)
    assert row["n_other_higher"] == np.sum(np.array(y) > x)
    assert row["p"] == pytest.approx(stats.mannwhitneyu(x, y).pvalue)
    assert row["p_other_higher"] == pytest.approx(row["p"] / 2)
    assert row["p_bonferroni"] == pytest.approx(min(3 * row["p"], 1))
    assert row["p_paired"] == pytest.approx(stats.wilcoxon(x, y).pvalue)
    assert (same["p"], same["p_paired"]) == (1, 1)
