"""Connectome-based prediction the obvious way: everything is refitted on each training set."""

import numpy as np
from scipy import stats


def refit(edges, outcome, covariates, train, threshold):
    """Observed (subjects), predicted (3 x subjects) and signs (edges), with NaN for the training subjects."""
    design = np.column_stack([np.ones(len(outcome)), covariates])
    rank = np.linalg.matrix_rank(design[train])
    values = np.column_stack([outcome, edges.T])
    if covariates.shape[1]:
        values = values - design @ np.linalg.lstsq(design[train], values[train])[0]
    y, x = values[:, 0], values[:, 1:]

    varies = x[train].std(axis=0) > 1e-9
    r = np.zeros(len(edges))
    if y[train].std() > 1e-9:
        r[varies] = stats.pearsonr(x[train][:, varies], y[train, None]).statistic
    df = train.sum() - rank - 1
    p = 2 * stats.t.sf(np.abs(r) * np.sqrt(df / np.maximum(1 - r**2, 1e-16)), df)
    signs = np.sign(r) * (p < threshold)

    positive, negative = x[:, signs > 0].sum(axis=1), x[:, signs < 0].sum(axis=1)
    predicted = []
    for sums in ([positive], [negative], [positive, negative]):
        terms = np.column_stack([np.ones(len(y)), *sums])
        predicted.append(terms @ np.linalg.lstsq(terms[train], y[train])[0])
    tested = np.array(
        [
            not train[i] and np.linalg.matrix_rank(np.vstack([design[train], row])) == rank
            for i, row in enumerate(design)
        ]
    )
    return np.where(tested, y, np.nan), np.where(tested, predicted, np.nan), signs


def cross_validate(edges, outcome, covariates, folds, threshold):
    """Observed, predicted and set sizes, when each fold is predicted from the others."""
    observed, predicted, sizes = np.empty(len(folds)), np.empty((3, len(folds))), np.empty((2, len(folds)), int)
    for fold in np.unique(folds):
        test = folds == fold
        seen, guessed, signs = refit(edges, outcome, covariates, ~test, threshold)
        observed[test], predicted[:, test] = seen[test], guessed[:, test]
        sizes[:, test] = [[(signs > 0).sum()], [(signs < 0).sum()]]
    return observed, predicted, sizes


def ridge(edges, outcome, covariates, train, penalty):
    """Everyone's residual from a fit to the training set, in which only the edges are penalised."""
    terms = np.column_stack([np.ones(len(outcome)), covariates, edges.T])
    prior = np.sqrt(penalty) * np.eye(terms.shape[1])[-len(edges) :]
    fitted = np.linalg.lstsq(np.vstack([terms[train], prior]), np.append(outcome[train], np.zeros(len(edges))))[0]
    return outcome - terms @ fitted


def tuned_ridge(edges, outcome, covariates, families, train, penalties):
    """The same, with the penalty that best predicts each training family from the others."""

    def loss(penalty):
        held = [families == family for family in np.unique(families[train])]
        return sum((ridge(edges, outcome, covariates, train & ~test, penalty)[test] ** 2).sum() for test in held)

    return ridge(edges, outcome, covariates, train, min(penalties, key=loss))
