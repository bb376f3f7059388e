"""A model fitted on a whole study, to be applied to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.prediction.accuracy import Accuracy
from fcverse.methods.prediction.holdout import Holdout, Signs
from fcverse.methods.prediction.model import Predictions, basis, residuals
from fcverse.methods.prediction.target import Target
from fcverse.methods.prediction.validation import Edges


@dataclass(frozen=True)
class StoredModel:
    signs: Signs
    """One value per edge."""
    coefficients: Floats
    """models x (a, b, c) of a + bX + cY."""

    def on_parcels(self, own: Sequence[str], other: Sequence[str]) -> "StoredModel":
        """The same model for other parcels, joined by name. Raises Infeasible if one that it uses is absent."""
        place = {name: index for index, name in enumerate(other)}
        used = np.flatnonzero(self.signs)
        ends = np.array(np.triu_indices(len(own), 1))[:, used]
        if absent := [own[node] for node in np.unique(ends) if own[node] not in place]:
            raise Infeasible(f"the model uses {len(absent)} parcel(s) that this cell lacks, such as {absent[0]}")
        low, high = np.sort(np.array([place.get(name, -1) for name in own])[ends], axis=0)
        matrix = np.zeros((len(other), len(other)), np.int8)
        matrix[low, high] = self.signs[used]
        return StoredModel(matrix[np.triu_indices(len(other), 1)], self.coefficients)


def fit_models(target: Target, edges: Edges, threshold: float, consensus: Signs | None) -> dict[str, StoredModel]:
    """By the validation that they give elsewhere. Each subject counts once, with the mean of its sessions."""
    counts = np.bincount(np.concatenate([session.subjects for session in target.sessions]))
    sums = None
    for session in target.sessions:
        values = np.vstack([session.outcome, session.covariates.T, edges(session.rows)])
        sums = np.zeros((len(values), len(counts))) if sums is None else sums
        sums[:, session.subjects] += values
    assert sums is not None
    outcome, covariates, values = np.split(
        sums[:, counts > 0] / counts[counts > 0], [1, 1 + session.covariates.shape[1]]
    )
    everyone = Holdout(values, covariates.T, np.ones(outcome.size, bool), threshold)
    choices = {"stored": everyone.select(outcome)[0]} | ({} if consensus is None else {"stored_consensus": consensus})
    models = {}
    for name, signs in choices.items():
        slopes, totals, _ = everyone.fit(outcome, signs[None], np.arange(len(signs)))
        intercepts = outcome.mean() - slopes[..., 0] @ totals.mean(axis=(1, 2))
        models[name] = StoredModel(signs, np.column_stack([intercepts, slopes[..., 0]]))
    return models


def apply_model(model: StoredModel, target: Target, edges: Edges) -> Accuracy:
    """Nothing of the model is refitted. This study's covariates are taken from the observed and the predicted."""
    accuracy = Accuracy(target)
    sets = np.array([model.signs > 0, model.signs < 0])
    for index, session in enumerate(target.sessions):
        values, span = edges(session.rows), basis(session.covariates)
        predicted = model.coefficients @ np.vstack([np.ones(len(session.rows)), sets @ values])
        for block in target.versions(session):
            observed, guessed = (residuals(v, span) if session.covariates.size else v for v in (block, predicted))
            sizes = np.broadcast_to(sets.sum(axis=1)[:, None, None], (2, *block.shape))
            accuracy.add(index, Predictions(observed, np.broadcast_to(guessed[:, None], (3, *block.shape)), sizes))
    return accuracy
