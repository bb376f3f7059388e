"""Shares of variance, against analyses of variance by statsmodels."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from fcverse.methods.ranking.shares import axis_shares


def grid():
    table = pd.DataFrame(product("xyz", "pq", "klmn", "o"), columns=list("abcd"))
    table["y"] = np.random.default_rng(0).standard_normal(24) + 2 * (table.a == "x") * (table.b == "p")
    return table


def shares_of(table):
    found = axis_shares({axis: table[axis].tolist() for axis in "abcd"}, table[["y"]].to_numpy())
    return {term: share[0] for term, share in found.items()}


def test_a_full_grid_gives_the_sums_of_squares():
    squares = anova_lm(ols("y ~ (a + b + c) ** 2", grid()).fit())["sum_sq"].rename({"Residual": "rest"})
    assert shares_of(grid()) == pytest.approx((squares / squares.sum()).to_dict())


def test_with_skipped_cells_shares_are_means_over_orders():
    table = grid().query("not (a == 'z' and c == 'k')").drop(index=[0, 13])

    def explained(terms):
        columns = [pd.get_dummies(table[term.split(":")].sum(axis=1)) for term in terms]
        x = np.column_stack([np.ones(len(table)), *columns])
        return 1 - np.var(table.y - x @ np.linalg.lstsq(x, table.y)[0]) / np.var(table.y)

    found = shares_of(table)
    for before, terms in (((), ("a", "b", "c")), (("a", "b", "c"), ("a:b", "a:c", "b:c"))):
        for term in terms:
            earlier = [(*before, *order[: order.index(term)]) for order in permutations(terms)]
            assert found[term] == pytest.approx(np.mean([explained([*e, term]) - explained(e) for e in earlier]))
    assert sum(found.values()) == pytest.approx(1)


def test_axes_that_always_change_together_split_their_share():
    found = axis_shares({"a": ["x", "y"], "b": ["p", "q"]}, np.array([[0.0], [1.0]]))
    assert {term: share[0] for term, share in found.items()} == pytest.approx({"a": 0.5, "b": 0.5, "a:b": 0, "rest": 0})
