"""The robust t, the score test and the network-based statistic, against refits and other libraries."""

import bct
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fcverse import fit_effect
from fcverse.methods.effects.components import Components
from fcverse.methods.effects.joining import extremity, p_value
from fcverse.methods.effects.robust import RobustModel
from fcverse.methods.effects.score import ScoreTest, standardised
from fcverse.stats.linear import indicators, matrix_basis
from fcverse.stats.permutations import sign_flips
from plain.effects import EDGES, ENDS, PAIRS, cohort, null_edges


def refit(terms, values, families):
    """The first term's slope and residual SD, in all subjects and then without each family."""
    fits = []
    for kept in (families != family for family in (-1, *np.unique(families))):
        slopes, _, rank, _ = np.linalg.lstsq(terms[kept], values[kept])
        fits.append(
            [slopes[0], np.linalg.norm(values[kept] - terms[kept] @ slopes, axis=0) / (kept.sum() - rank) ** 0.5]
        )
    return np.array(fits).transpose(1, 0, 2)


def robust_t(terms, values, families):
    slopes, _ = refit(terms, values, families)
    return slopes[0] / np.linalg.norm(slopes[1:] - slopes[0], axis=0)


@pytest.fixture(scope="module")
def awkward():
    """Families of one to three, of which one spans two sites, and a site with one subject."""
    rng = np.random.default_rng(0)
    families, sites = np.repeat(np.arange(21), [1, 2, 3] * 7), np.append(3, np.arange(1, 42) // 14)
    terms = np.column_stack([rng.normal(size=(42, 3)), indicators(sites)])
    return terms, rng.normal(size=(42, 5)) * (1 + sites[:, None]) + terms[:, :1], families, sites


def test_every_edge_has_the_t_of_statsmodels():
    rng = np.random.default_rng(0)
    scans = cohort(rng, (15, 60), sites=3)
    edges = null_edges(rng, scans, patient_sd=2)
    fit = fit_effect(edges, scans, "group", contrast=["patient", "control"], covariates=["age"], permutations=100)
    terms = np.column_stack(
        [scans.group == "patient", scans.age, scans.age**2, scans.mean_fd, scans.mean_fd**2, indicators(scans.site)]
    )
    theirs = [sm.OLS(edge, terms).fit(cov_type="HC3") for edge in edges.T]
    assert fit.t == pytest.approx([one.tvalues[0] for one in theirs])
    assert fit.beta == pytest.approx([one.params[0] for one in theirs])
    assert fit.effect == pytest.approx([one.params[0] / one.scale**0.5 for one in theirs])
    assert fit.p_fdr == pytest.approx(multipletests(fit.p, method="fdr_bh")[1])
    assert (fit.p_fwe >= fit.p_permutation).all()


def test_a_small_group_that_lacks_a_sparse_edge_by_chance_is_no_finding():
    """The other edges show that the small group has large values too."""
    scans = pd.DataFrame({"subject": range(75), "group": np.repeat(["a", "b"], [15, 60])})
    edges = 1.0 * (np.random.default_rng(0).random((75, 20)) < 0.17)
    edges[:, 0] = np.arange(75) >= 65
    fit = fit_effect(edges, scans, "group")
    assert fit.t[0] < -3 and fit.p[0] > 0.05 and fit.p_fwe[0] > 0.5


def test_two_equal_groups_have_welchs_degrees_of_freedom():
    model = RobustModel(np.repeat([0.0, 1], 12), matrix_basis(np.empty((24, 0))), np.arange(24), "d")
    assert model.df == pytest.approx(22)


def test_leaving_out_a_family_needs_no_refit(awkward):
    terms, values, families, _ = awkward
    estimates, changes = RobustModel(terms[:, 0], matrix_basis(terms[:, 1:]), families, "d").fit(values)
    slopes, spreads = refit(terms, values, families)
    assert estimates.t == pytest.approx(robust_t(terms, values, families))
    assert estimates.effect + changes == pytest.approx((slopes / spreads)[1:])

    estimates, changes = RobustModel(terms[:, 0], matrix_basis(terms[:, 1:]), families, "r").fit(values)
    kept, both = families != 2, np.column_stack([terms[:, 0], values])
    left = both[kept] - terms[kept, 1:] @ np.linalg.lstsq(terms[kept, 1:], both[kept])[0]
    assert estimates.effect + changes[2] == pytest.approx(np.corrcoef(left.T)[0, 1:])


def test_the_score_statistic_and_its_draws_follow_the_formula(awkward):
    terms, values, families, _ = awkward
    signs, hat = sign_flips(np.arange(21), 6, np.random.default_rng(0)), terms[:, 1:] @ np.linalg.pinv(terms[:, 1:])
    variable, errors = terms[:, 0] - hat @ terms[:, 0], values - hat @ values
    variable /= np.linalg.norm(variable)
    for members in (families == family for family in range(21)):
        room, turn = np.linalg.eigh(np.eye(members.sum()) - hat[np.ix_(members, members)])
        errors[members] = turn * np.where(room > 1e-9, np.abs(room + 1e-30) ** -0.5, 0) @ turn.T @ errors[members]
    scores = np.array([variable[families == family] @ errors[families == family] for family in range(1, 21)])
    shares = np.mean(scores**2 / np.mean(errors**2, axis=0), axis=1)  # the first family is alone at its site
    error = np.sqrt(shares.sum() * np.mean(scores**2 / shares[:, None], axis=0))

    model = RobustModel(terms[:, 0], matrix_basis(terms[:, 1:]), families, "r")
    observed, drawn = ScoreTest(model, signs, [values[:, :2], values[:, 2:]]).statistics(values)
    assert observed == pytest.approx(variable @ values / error)
    assert drawn[1:] == pytest.approx(signs[1:, 1:] @ scores / error, abs=1e-5)


def test_every_draw_has_the_variance_of_the_observed_statistic(awkward):
    terms, _, families, _ = awkward
    model, rng = RobustModel(terms[:, 0], matrix_basis(terms[:, 1:]), families, "r"), np.random.default_rng(0)
    signs, values = sign_flips(np.arange(21), 30, rng), rng.normal(size=(42, 20_000))
    plain, scaled = (
        ScoreTest(model, one, [values]).statistics(values)[1].var(axis=1) for one in (signs, standardised(model, signs))
    )
    assert np.ptp(scaled) < 0.1 < 0.2 < np.ptp(plain)


def test_with_equal_spreads_the_score_statistic_has_the_p_of_students_t():
    values, group = np.random.default_rng(0).normal(size=(24, 20_000)), np.repeat([1.0, 0], 12)
    test = ScoreTest(
        RobustModel(group, matrix_basis(np.empty((24, 0))), np.arange(24), "d"), np.ones((2, 24)), [values]
    )
    theirs, (observed, _) = stats.ttest_ind(values[:12], values[12:]), test.statistics(values)
    assert np.log(test.p(observed)) == pytest.approx(np.log(theirs.pvalue), abs=0.1)
    assert test.like_t(theirs.statistic.max()) == pytest.approx(observed.max(), rel=0.005)


@pytest.mark.parametrize(("tail", "sign"), [("right", 1), ("left", -1)])
def test_components_are_those_of_bctpy(tail, sign):
    rng = np.random.default_rng(1)
    edges = rng.normal(size=(40, EDGES))
    edges[:20, PAIRS["A", "A"]] += sign * 1.2
    edges[:20, PAIRS["C", "D"][:4]] += sign * 1.2
    matrices = np.zeros((40, 20, 20))
    matrices[:, *ENDS] = matrices[:, *ENDS[::-1]] = edges
    scans = pd.DataFrame({"subject": range(40), "group": np.repeat(["a", "b"], 20)})
    fit = fit_effect(matrices, scans, "group", permutations=500, nbs_threshold=2.5)
    p, labels, _ = bct.nbs_bct(matrices[:20].T, matrices[20:].T, 2.5, k=40, tail=tail, seed=0)

    def parts(labels):
        return {frozenset(np.flatnonzero(labels == label)) for label in np.unique(labels[labels > 0])}

    t, components = stats.ttest_ind(edges[:20], edges[20:]).statistic, Components(20, 1, 2.5)
    components.add(t[None].astype(np.float32))
    assert parts(components.labels() * (sign * t > 0)) == parts(labels[ENDS])
    clear = np.abs(np.abs(t) - 2.5) > 0.15  # the score statistic pools its scale, so it is not quite Student's t
    assert ((fit.component > 0) == (np.abs(t) > 2.5))[clear].all()
    assert len(parts(labels[ENDS])) > 1
    assert np.nanmin(fit.p_component) < 0.01 and p.min() < 0.05


def test_each_draws_largest_component_is_found_across_batches():
    t = np.random.default_rng(0).normal(size=(30, EDGES)).astype(np.float32)
    components = Components(20, 30, 1.7)
    for columns in (slice(0, 70), slice(70, None)):
        components.add(np.ascontiguousarray(t[:, columns]))

    def largest(passed):
        matrix = np.zeros((20, 20))
        matrix[ENDS] = passed
        return np.bincount(bct.get_components(matrix + matrix.T)[0][ENDS[0]], passed).max()

    assert components.largest().tolist() == [max(largest(draw > 1.7), largest(draw < -1.7)) for draw in t]


def test_joining_many_statistics_puts_no_floor_under_p():
    nulls = np.random.default_rng(0).normal(size=(40, 101)) * np.arange(1, 41)[:, None]
    nulls[0, 0] = 20
    assert p_value(np.max([extremity(null) for null in nulls], axis=0)) == pytest.approx(1 / 101)
