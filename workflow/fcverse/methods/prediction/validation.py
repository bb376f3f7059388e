"""Runs the validations over the sessions and shuffles of an outcome, for all edges or for sets of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.methods.prediction.accuracy import Accuracy
from fcverse.methods.prediction.holdout import Holdout, Signs, join
from fcverse.methods.prediction.leave_out import LeaveOut
from fcverse.methods.prediction.target import Target

Edges = Callable[[Ints], Floats]
"""From rows of the design to edges x those rows."""


@dataclass(frozen=True)
class Twofold:
    accuracies: list[Accuracy]
    """For each set of edges."""
    consensus_accuracy: Accuracy
    """Of each half's own consensus over sessions, in the other half."""
    consensus: Signs
    """Over sessions and both halves; one value per edge."""


def leave_one_out(target: Target, edges: Edges, edge_sets: Sequence[Ints], threshold: float) -> list[Accuracy]:
    accuracies = [Accuracy(target) for _ in edge_sets]
    for index, session in enumerate(target.sessions):
        values, blocks = edges(session.rows), list(target.versions(session))
        for allowed, accuracy in zip(edge_sets, accuracies, strict=True):
            folds = LeaveOut(values[allowed], session.covariates, session.families, threshold)
            for block in blocks:
                accuracy.add(index, folds.predict(block))
    return accuracies


def twofold(
    target: Target, edges: tuple[Edges, Edges], edge_sets: Sequence[Ints], threshold: float, share: float
) -> Twofold:
    """`edges` are those to use when the first half trains, and when the second does. The first set is all edges."""
    holdouts = []
    for session in target.sessions:
        first = edges[0](session.rows)
        second = first if edges[1] is edges[0] else edges[1](session.rows)
        sides = (first, session.first_half), (second, ~session.first_half)
        holdouts.append([Holdout(values, session.covariates, train, threshold) for values, train in sides])

    accuracies, of_consensus, networks = [Accuracy(target) for _ in edge_sets], Accuracy(target), []
    for blocks in zip(*map(target.versions, target.sessions), strict=True):
        chosen = [[half.select(block) for half in halves] for halves, block in zip(holdouts, blocks, strict=True)]
        agreed = [consensus([pair[half] for pair in chosen], share) for half in range(2)]
        networks.append(consensus([signs[0] for pair in chosen for signs in pair], share))
        for index, (halves, block) in enumerate(zip(holdouts, blocks, strict=True)):
            models = [
                (accuracy, chosen[index], allowed) for accuracy, allowed in zip(accuracies, edge_sets, strict=True)
            ]
            for accuracy, pair, allowed in [*models, (of_consensus, agreed, edge_sets[0])]:
                predicted = (half.predict(block, signs, allowed) for half, signs in zip(halves, pair, strict=True))
                accuracy.add(index, join(*predicted))
    return Twofold(accuracies, of_consensus, networks[0])


def consensus(choices: Sequence[Signs], share: float) -> Signs:
    """The edges that at least this share of the choices hold with one sign, and fewer hold with the other."""
    positive, negative = np.zeros((2, *choices[0].shape), np.int16)
    for signs in choices:
        positive += signs > 0
        negative += signs < 0
    needed = max(int(np.ceil(share * len(choices) - 1e-9)), 1)
    return np.sign(positive - negative).astype(np.int8) * (np.maximum(positive, negative) >= needed)
