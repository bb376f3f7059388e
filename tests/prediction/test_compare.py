import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fcverse.analyses.prediction.contrasts import HeldOutPredictions, contrast_table
from fcverse.methods.prediction.compare import compare, steiger, williams
from prediction import null_designs

NONE = np.empty((2, 0))


def test_worked_values():
    assert williams(0.4, 0.5, 0.1, 103)[0] == pytest.approx(-0.8913, abs=1e-4)
    r = np.array([[1, 0.5, 0.7, 0.5], [0.5, 1, 0.5, 0.8], [0.7, 0.5, 1, 0.6], [0.5, 0.8, 0.6, 1]])
    assert steiger(r, 103)[0] == pytest.approx(-1.4045, abs=1e-3)


@pytest.mark.parametrize(("test", "rows"), [("williams", [0, 3]), ("steiger", [2, 3])])
def test_the_papers_tests_give_uniform_p_to_equal_accuracies_of_independent_predictions(test, rows):
    truth = np.array([[1, 0.5, 0.6, 0.5], [0.5, 1, 0.3, 0.7], [0.6, 0.3, 1, 0.5], [0.5, 0.7, 0.5, 1]])
    samples = np.linalg.cholesky(truth) @ np.random.default_rng(0).normal(size=(800, 4, 80))
    results = [compare(sample[None, :2], sample[None, rows], np.arange(80), NONE) for sample in samples]
    assert {result.paper_test for result in results} == {test}
    assert stats.kstest([result.paper_p for result in results], "uniform").pvalue > 0.01


def test_only_shared_subjects_count_and_equal_predictions_have_no_test():
    first = np.random.default_rng(0).normal(size=(1, 2, 20))
    second = first.copy()
    second[..., :5] = np.nan
    result = compare(first, second, np.arange(20), NONE)
    assert result.n_subjects == 15
    assert np.isnan([result.p, result.paper_p]).all()


def test_only_results_that_differ_in_one_thing_are_compared():
    values, subjects = np.random.default_rng(0).normal(size=(3, 2, 5, 20)), np.arange(10, 30).astype(str)
    labels = [{"band": band, "outcome": outcome} for band, outcome in ("ax", "ay", "by")]
    by_chance = np.empty((4, 0))
    values[2, :, 0] = values[1, :, 0]
    results = [
        HeldOutPredictions(labels[0], subjects, values[0], subjects, by_chance),
        HeldOutPredictions(labels[1], subjects, values[1], subjects, by_chance),
    ]
    table = contrast_table(
        [*results, HeldOutPredictions(labels[2], subjects[5:], values[2, ..., 5:], subjects[5:], by_chance)], ["band"]
    )
    found = table.query("differs_in != 'model'")
    assert found[["other", "paper_test", "n_subjects"]].values.tolist() == [["b", "williams", 15], ["y", "steiger", 20]]
    assert found.r.iloc[1] == pytest.approx(np.mean([np.corrcoef(split)[0, 3] for split in values[0]]))
    assert len(table) == 2 + 3 * 6


def test_the_error_is_twice_that_of_leaving_out_families_or_else_that_of_chance():
    rng, families = np.random.default_rng(0), np.arange(30) // 2
    first, second = rng.normal(size=(2, 3, 2, 30)) + rng.normal(size=30)
    second[1, :, 4] = np.nan

    def difference(kept):
        masks = kept & ~np.isnan(second[:, 0])
        pairs = zip(first, second, masks, strict=True)
        return np.mean([np.corrcoef(a[:, own])[0, 1] - np.corrcoef(b[:, own])[0, 1] for a, b, own in pairs])

    error = np.sqrt(14 * np.var([difference(families != family) for family in range(15)]))
    found = compare(first, second, families, np.zeros((2, 20)))
    assert found.p == pytest.approx(2 * stats.t.sf(abs(difference(families >= 0)) / (2 * error), 14))
    assert compare(first, second, families, rng.uniform(-0.99, 0.99, (2, 20))).ci_high > found.ci_high


def test_equally_good_pipelines_of_twins_differ_only_by_the_papers_test():
    rng, quick = np.random.default_rng(0), {"validation": ["loo"], "permutations": 19}
    rows = pd.concat([null_designs.contrast_rows(null_designs.twins, rng, 0.5, **quick) for _ in range(30)])
    assert (rows.p <= 0.05).mean() <= 0.1 < 0.2 <= (rows.paper_p <= 0.05).mean()
    assert null_designs.contrast_rows(null_designs.unrelated, rng, 1.5, (0, 9), **quick).p.item() < 0.01
