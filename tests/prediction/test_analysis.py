from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fcverse.analyses.prediction.analysis import Analysis, Data, predict_cell
from fcverse.analyses.prediction.options import PredictionOptions
from fcverse.analyses.prediction.transfer import Trained, transfer
from fcverse.core.errors import Infeasible
from fcverse.methods.prediction.networks import edges_by_pair
from fcverse.methods.prediction.validation import consensus
from fcverse.stats.design import Design, Parcels
from plain.cpm import cross_validate, refit

N = 16
ENDS = np.array(np.triu_indices(N, 1))
PARCELS = Parcels(network=np.repeat(["A", "B", "C", "None"], 4))
RISING, FALLING = np.flatnonzero(ENDS[1] < 4), np.flatnonzero((ENDS[0] == 4) & (ENDS[1] >= 8) & (ENDS[1] < 12))


def options(**changes):
    chosen = PredictionOptions(**{"outcomes": ["y"], "permutations": 99} | changes).model_dump()
    return chosen | {"seed": 0, "dof_tolerance": 0.05, "unassigned": ["None"]}


def design(subjects, sessions=1, **columns):
    rows, blank = subjects * sessions, np.full(subjects * sessions, "")
    names = np.tile([f"{subject:04}" for subject in range(subjects)], sessions)
    session = np.repeat(np.arange(sessions), subjects).astype(str)
    return replace(Design(names, blank, session, blank, blank, None, None, {}, {}, {}, np.full(rows, 99.0)), **columns)


def cell(edges, outcome, scans):
    return Data(scans, {"y": outcome}, [f"p{node}" for node in range(N)], lambda rows: edges[:, rows])


def planted(seed=0, subjects=80, sessions=2, **columns):
    rng = np.random.default_rng(seed)
    outcome = rng.normal(size=subjects * sessions)
    edges = rng.normal(size=(ENDS.shape[1], len(outcome)))
    edges[RISING] += 1.2 * outcome
    edges[FALLING] -= 1.2 * outcome
    return cell(edges, outcome, design(subjects, sessions, **columns))


def tables(data, **changes):
    return {name: pd.DataFrame(rows) for name, rows in predict_cell(data, PARCELS, options(**changes)).tables.items()}


def test_planted_edges_are_found_with_their_networks_and_hub():
    found = predict_cell(planted(), PARCELS, options(networks=True, permutations=199))
    signs = found.consensus["y"]
    np.testing.assert_array_equal(np.flatnonzero(signs > 0), RISING)
    np.testing.assert_array_equal(np.flatnonzero(signs < 0), FALLING)
    assert found.tables["prediction_hubs"][0].items() >= {"parcel": "p4", "negative_degree": 4}.items()
    for name in ("prediction", "prediction_consensus"):
        assert all(row["r"] > 0.85 and row["p_permutation"] == 1 / 200 for row in found.tables[name])

    networks = pd.DataFrame(found.tables["prediction_networks"]).query("model == 'both' and validation == 'twofold'")
    assert len(networks) == 6
    np.testing.assert_allclose(networks.p_bonferroni, np.minimum(3 * networks.p_permutation.astype(float), 1))
    for p in ("p_bonferroni", "p_max_r"):
        assert (networks.network_1 + networks.network_2)[networks[p] < 0.05].tolist() == ["AA", "BC"]


def test_the_table_is_the_mean_over_sessions_of_a_plain_refit():
    age = np.random.default_rng(1).normal(size=60)
    data = planted(subjects=30, covariates={"age": age}, family=np.tile(np.arange(30) // 2, 2).astype(str))
    expected = []
    for rows in np.split(np.arange(60), 2):
        seen, guessed, _ = cross_validate(data.edges(rows), data.outcomes["y"][rows], age[rows, None], rows // 2, 0.05)
        expected.append(np.corrcoef(seen, guessed)[0, 1:])
    table = tables(data, threshold=0.05)["prediction"]
    np.testing.assert_allclose(table.query("validation == 'loo'").r, np.mean(expected, axis=0))


@pytest.mark.parametrize("adjust", [True, False])
def test_outcomes_tied_only_to_site_and_family_give_uniform_p(adjust):
    rng, p = np.random.default_rng(0), []
    site, family = np.arange(40) // 20, np.arange(40) // 2
    scans = design(40, site=site.astype(str), family=family.astype(str))
    for _ in range(120):
        edges = rng.normal(size=(120, 40)) + rng.normal(size=(120, 20))[:, family] + rng.normal(size=(120, 2))[:, site]
        outcome = 3 * site + (1 + site) * (rng.normal(size=20)[family] + 0.3 * rng.normal(size=40))
        analysis = Analysis(cell(edges, outcome, scans), options(adjust=adjust, threshold=0.1, permutations=49))
        found = analysis.validate(analysis.target("y"), [])[0]
        p.append([found[validation][0].rows()[2]["p_permutation"] for validation in ("loo", "twofold")])
    for values in np.transpose(p):
        assert stats.kstest(values - 0.01, "uniform").pvalue > 0.01


def test_ages_shuffled_within_abide_s_sites_give_uniform_p_and_no_accuracy(data):
    scans = pd.read_csv(data / "abide" / "scans.tsv", sep="\t")
    scans = scans.merge(pd.read_csv(data / "abide" / "participants.tsv", sep="\t"))
    with np.errstate(invalid="ignore", divide="ignore"):
        edges = np.array([np.corrcoef(np.load(data / "abide" / path)[:, :96:6].T)[*ENDS] for path in scans.path])
    usable = np.isfinite(edges).all(axis=1)
    scans, edges, rng = scans[usable], np.arctanh(edges[usable]).T, np.random.default_rng(0)
    sites = design(len(scans), site=scans.site.to_numpy(str))

    def predict(adjust):
        ages = scans.groupby("site").age.transform(rng.permutation).to_numpy()
        analysis = Analysis(cell(edges, ages, sites), options(permutations=19, threshold=0.1, adjust=adjust))
        return [found[0].rows()[2] for found in analysis.validate(analysis.target("y"), [])[0].values()]

    assert all(row["r"] > 0.15 for row in predict(adjust=False))
    for rows in zip(*(predict(adjust=True) for _ in range(60)), strict=True):
        assert abs(np.mean([row["r"] for row in rows])) < 0.03
        assert stats.kstest([row["p_permutation"] - 0.025 for row in rows], "uniform").pvalue > 0.01


def test_the_consensus_predictor_is_not_chosen_on_its_test_subjects():
    rng = np.random.default_rng(0)
    edges, outcome = np.tile(rng.normal(size=(120, 60)), 2), np.tile(rng.normal(size=60), 2)
    found = predict_cell(cell(edges, outcome, design(60, 2)), PARCELS, options(threshold=0.2))
    assert np.corrcoef(found.consensus["y"] @ edges, outcome)[0, 1] > 0.6
    assert found.tables["prediction_consensus"][2]["r"] < 0.25


def test_consensus_counts_each_sign_apart():
    choices = np.array([[1, 1, 1, -1, 0], [1, -1, 0, -1, 0], [0, 1, 0, 1, 0], [0, -1, 0, -1, 1]], np.int8)
    assert consensus(list(choices), 0.5).tolist() == [1, 0, 0, -1, 0]
    assert consensus(list(choices), 0.25).tolist() == [1, 0, 1, -1, 1]


def test_network_pairs_share_out_the_edges_of_assigned_parcels():
    pairs = edges_by_pair(np.array(["B", "A", "", "B"]), [])
    assert {pair: edges.tolist() for pair, edges in pairs.items()} == {("A", "B"): [0, 4], ("B", "B"): [2]}


def test_a_group_fitted_estimator_sees_one_half_and_has_no_leave_one_out():
    data, fitted_on = planted(family=np.tile(np.arange(80) // 4, 2).astype(str)), []
    fitted = replace(data, refit=lambda rows: fitted_on.append(set(data.design.family[rows])) or data.edges)
    table = tables(fitted)["prediction"].set_index("validation")
    assert [len(families) for families in fitted_on] == [10, 10]
    assert not fitted_on[0] & fitted_on[1]
    assert table.r["loo"].isna().all()
    assert table.reason["loo"].str.contains("halves only").all()
    assert (table.r["twofold"] > 0.85).all()


def test_missing_values_are_listed_and_an_outcome_is_not_adjusted_for_itself():
    data = planted(sessions=1)
    data.outcomes["y"][3] = np.nan
    sex = np.array(["", *"FM" * 39, "X"])
    data = replace(data, design=design(80, covariates={"Y": data.outcomes["y"], "sex": sex}))
    found = predict_cell(data, PARCELS, options(validation=["loo"]))
    assert {row: reason.split()[-1] for row, _, reason in found.left_out} == {
        3: "missing",
        0: "missing",
        79: "category",
    }
    row = found.tables["prediction"][2]
    assert (row["n_subjects"], row["adjusted_for"]) == (77, ["sex"])
    assert row["r"] > 0.85


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (planted(subjects=1), "10 are needed"),
        (planted(subjects=9), "10 are needed"),
        (planted(sessions=1, family=np.full(80, "one")), "cannot be split"),
        (replace(planted(), outcomes={"y": np.full(160, 0.1)}), "constant"),
        (replace(planted(), outcomes={"y": np.full(160, np.nan)}), "y is missing"),
        (replace(planted(), edges=lambda rows: np.zeros((120, len(rows)))), "no training set chose an edge"),
    ],
)
def test_what_cannot_be_predicted_says_why(data, reason):
    table = tables(data, networks=True)["prediction"]
    assert len(table) == 6
    assert table[["r", "p_permutation"]].isna().all(axis=None)
    assert table.reason.str.contains(reason).all()


def test_the_low_motion_subsample_is_still_in_every_session():
    motion = np.concatenate([np.arange(80), np.arange(80)[::-1]]) / 100
    data = planted(motion={"fd": motion})
    assert set(tables(data, low_motion=0.6)["prediction_low_motion"].n_subjects) == {40}
    assert tables(data, low_motion=0.1)["prediction_low_motion"].r.isna().all()


def test_motion_that_shows_only_through_scan_length_is_gone_once_length_is_adjusted_for():
    rng = np.random.default_rng(0)
    dof = rng.uniform(40, 200, 100)
    edges, outcome = rng.normal(size=(120, 100)) + 100 / dof, 100 / dof + 0.2 * rng.normal(size=100)
    row = tables(cell(edges, outcome, design(100, dof=dof)), threshold=0.1)["prediction"].iloc[2]
    assert row.unequal_lengths
    assert row.r > 0.8
    assert row.r_dof_adjusted < 0.3


def trained(data, subjects=()):
    models = predict_cell(data, PARCELS, options(permutations=0)).models["y"]
    return Trained("none", {(kind, "y"): model for kind, model in models.items()}, data.names, list(subjects))


def test_a_stored_model_equals_a_plain_fit_and_follows_parcels_by_name():
    first, second, rows = planted(0, sessions=1), planted(1, sessions=1), np.arange(80)
    edges, outcome = (
        np.hstack([first.edges(rows), second.edges(rows)]),
        np.r_[first.outcomes["y"], second.outcomes["y"]],
    )
    seen, guessed, _ = refit(edges, outcome, np.empty((160, 0)), np.arange(160) < 80, 0.01)
    models = trained(first)
    model = models.models["stored", "y"]
    sums = np.vstack([np.ones(80), np.array([model.signs > 0, model.signs < 0]) @ second.edges(rows)])
    np.testing.assert_allclose(model.coefficients @ sums, guessed[:, 80:])

    square = np.zeros((N, N, 80))
    square[*ENDS] = square[*ENDS[::-1]] = second.edges(rows)
    turned = replace(second, names=second.names[::-1], edges=lambda chosen: square[::-1, ::-1][*ENDS][:, chosen])
    found = transfer(models, turned, options(), True)[0]
    np.testing.assert_allclose([row["r"] for row in found[:3]], np.corrcoef(seen[80:], guessed[:, 80:])[0, 1:])
    with pytest.raises(Infeasible, match="such as p0"):
        model.on_parcels(first.names, first.names[1:])


def test_a_stored_model_is_not_tested_on_its_own_subjects_or_their_relatives():
    models = trained(planted(0), ["sub-0000", "0005"])
    second = planted(1, sessions=1, family=(np.arange(80) // 2).astype(str))
    rows, shared = transfer(models, second, options(), True)
    assert (shared.tolist(), rows[0]["n_subjects"]) == ([0, 1, 4, 5], 76)
    assert transfer(models, second, options(), False)[0][0]["n_subjects"] == 80
