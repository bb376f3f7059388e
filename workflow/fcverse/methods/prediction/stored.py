"""Models fitted on a whole study, to be applied to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats, Texts
from fcverse.core.errors import Infeasible
from fcverse.core.triangle import square, upper_triangle
from fcverse.methods.prediction.accuracy import Accuracy, Predictions
from fcverse.methods.prediction.cpm import CPM_MODELS, Signs
from fcverse.methods.prediction.edges import Edges, edge_blocks, gram, stack
from fcverse.methods.prediction.holdout import Holdout
from fcverse.methods.prediction.target import Target
from fcverse.methods.prediction.validation import CPM_BLOCK
from fcverse.stats.design import codes
from fcverse.stats.linear import Groups, matrix_basis, row_residuals


@dataclass(frozen=True)
class StoredModel:
    signs: Signs
    """One value per edge."""
    coefficients: Floats
    """CPM's models x (a, b, c) of a + bX + cY."""
    ridge: Floats | None = None
    """One weight per edge."""

    def weights(self) -> dict[str, Floats]:
        """By model, the weight of each edge."""
        cpm = self.coefficients[:, 1:] @ np.array([self.signs > 0, self.signs < 0])
        return dict(zip(CPM_MODELS, cpm, strict=True)) | ({} if self.ridge is None else {"ridge": self.ridge})


def fit_models(
    target: Target, subject: Texts, edges: Edges, threshold: float, consensus: Signs | None
) -> dict[str, StoredModel]:
    """By the validation that they give elsewhere. Each subject counts once, with the mean of their sessions.

    `subject` names the subject of each row of the design.
    """
    rows, outcomes, covariates, families = (
        np.concatenate(parts)
        for parts in zip(
            *((s.rows, s.outcome[:, None], s.covariates, s.families) for s in target.sessions), strict=True
        )
    )
    people = Groups(codes(subject[rows]))
    outcome, covariates = (people.sums(values) / people.size[:, None] for values in (outcomes, covariates))
    columns = np.arange(len(outcome))
    values = stack(lambda one: np.mean([edges(row) for row in rows[people.number == one]], axis=0), columns, np.float32)
    everyone = Holdout(values, columns, covariates, np.ones(len(columns), bool))

    def cpm(signs: Signs) -> Floats:
        slopes, totals, _ = everyone.fit(outcome.T, signs[None], np.arange(len(signs)))
        return np.column_stack([outcome.mean() - slopes[..., 0] @ totals.mean(axis=(1, 2)), slopes[..., 0]])

    of_subjects = everyone.ridge(gram(values), families[people.first]).fit(outcome.T)[0][0]
    ridge = np.concatenate([values[block] @ of_subjects for block in edge_blocks(values)])
    chosen = everyone.select(outcome.T, threshold)[0]
    models = {"stored": StoredModel(chosen, cpm(chosen), ridge)}
    return models | ({} if consensus is None else {"stored_consensus": StoredModel(consensus, cpm(consensus))})


def on_parcels(weights: Floats, own: Sequence[str], other: Sequence[str]) -> Floats:
    """The same weights for other parcels, joined by name. Raises Infeasible if one that they use is absent."""
    matrix, place, present = square(weights, len(own)), {name: i for i, name in enumerate(own)}, set(other)
    if absent := [
        name for name, used in zip(own, np.count_nonzero(matrix, axis=0), strict=True) if used and name not in present
    ]:
        raise Infeasible(f"the model uses {len(absent)} parcel(s) that this cell lacks, such as {absent[0]}")
    order = [place.get(name, len(own)) for name in other]
    return upper_triangle(np.pad(matrix, (0, 1))[np.ix_(order, order)])


def apply_weights(weights: dict[str, Floats], target: Target, edges: Edges) -> Accuracy:
    """No weight is refitted. This study's mean and covariates are taken from the observed and the predicted."""
    accuracy, matrix = Accuracy(target, tuple(weights)), np.array(list(weights.values()))
    sizes = np.count_nonzero(matrix, axis=1)
    for index, session in enumerate(target.sessions):
        basis = matrix_basis(session.covariates)
        predicted = row_residuals(np.column_stack([matrix @ edges(row) for row in session.rows]), basis)
        for block in target.blocks(CPM_BLOCK):
            observed = row_residuals(session.versions(block), basis)
            alike = (
                np.broadcast_to(v, (len(matrix), *observed.shape)) for v in (predicted[:, None], sizes[:, None, None])
            )
            accuracy.add(index, block, Predictions(observed, *alike), pooled=False)
    return accuracy
