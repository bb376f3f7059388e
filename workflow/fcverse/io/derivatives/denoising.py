"""Counts and describes the regressors that a tool has already removed from its series."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fcverse.methods.signals.confounds import EXPANSIONS
from fcverse.methods.signals.recording import PARAMETERS

_SPIKES = "spikes"
_KINDS = {
    "motion term": r"(trans|rot)_[xyz].*",
    "tissue term": r"(white_matter|csf).*",
    "CompCor component": r"[a-z]_comp_cor.*",
    "AROMA component": r"aroma_(motion|noise).*",
    "cosine": r"cosine.*",
    _SPIKES: r".*outlier_?\d*",
    "GSR": r"global_signal.*",
}
_NOT_REMOVED = re.compile(r"intercept|linear_trend|signal__.*")
"""The mean and the trend are counted for no strategy, and XCP-D's `signal__` columns are kept in the series."""


@dataclass(frozen=True)
class SourceDenoising:
    """What the tool did to a series."""

    description: str = ""
    regressors: int | None = None
    """Not counting those for single frames, which are counted as censored frames. None if the tool does not say."""


def expanded(stems: Iterable[str]) -> list[str]:
    """Each trace, its change, and the squares of both."""
    return [stem + suffix for stem in stems for suffix in EXPANSIONS]


MOTION_24, TISSUES = expanded(PARAMETERS), ["white_matter", "csf"]


def regressed(columns: Sequence[str], *steps: str) -> SourceDenoising:
    """From fMRIPrep's names of the regressed columns, as in "24 motion terms, spikes, GSR". `steps` are said first."""
    counts = dict.fromkeys([*_KINDS, "other regressor"], 0)
    for name in {re.sub(r"_hash-.*", "", column.casefold()) for column in columns}:
        if not _NOT_REMOVED.fullmatch(name):
            counts[next((kind for kind, rule in _KINDS.items() if re.fullmatch(rule, name)), "other regressor")] += 1
    words = [
        kind if kind in (_SPIKES, "GSR") else f"{count} {kind}{'s' * (count > 1)}"
        for kind, count in counts.items()
        if count
    ]
    return SourceDenoising(", ".join([*steps, *words]) or "no regressors", sum(counts.values()) - counts[_SPIKES])


def shared_description(descriptions: Iterable[str]) -> str:
    """One for all of a variant's scans. A count that varies among them, as that of cosines does, becomes a range."""
    counts: dict[str, list[int]] = {}
    for description in sorted(set(descriptions) - {""}, key=lambda text: (-text.count(","), text)):
        for part in description.split(", "):
            number, kind = re.fullmatch(r"(?:(\d+) )?(.*)", part).groups()  # type: ignore[union-attr]
            counts.setdefault(kind.removesuffix("s") if number else kind, []).extend([int(number)] if number else [])
    return ", ".join(
        f"{f'{min(found)} to ' * (min(found) < max(found))}{max(found)} {kind}{'s' * (max(found) > 1)}"
        if found
        else kind
        for kind, found in counts.items()
    )
