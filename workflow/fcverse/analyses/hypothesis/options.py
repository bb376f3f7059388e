"""The `hypothesis:` section of a study."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fcverse.core.fields import Name, many
from fcverse.core.registry import Options

Kind = Literal["global", "node", "network", "edge"]
KINDS: tuple[Kind, ...] = ("global", "node", "network", "edge")
MOST_GROUPS = 8


def _as_text(given: object) -> object:
    """YAML reads 1 as a number, and yes, no, on and off as truth values."""
    return (
        ("no", "yes")[given] if isinstance(given, bool) else f"{given:g}" if isinstance(given, int | float) else given
    )


Label = Annotated[str, BeforeValidator(_as_text)]


class HypothesisOptions(Options):
    """The effect of a group or trait, in every pipeline. Give one mapping, or a list of them for several hypotheses."""

    name: Name | None = None
    """Its name in the tables; by default that of its variable."""
    variable: str | None = None
    """A column: numbers for a trait, text for groups. If it varies within subjects, it is tested within them."""
    contrast: Annotated[list[Label], Field(min_length=2, max_length=MOST_GROUPS)] | None = None
    """The groups to compare, by default all. An effect is the one named first less the other, for each pair."""
    session: Label | None = None
    """The one session or visit to use. By default a subject's scans are averaged over all."""
    change: Annotated[list[Label], Field(min_length=2, max_length=2)] | None = None
    """Two sessions or visits, the earlier first. Tests the later less the earlier, alone or against the variable."""
    covariates: Annotated[list[str], many] | None = None
    """Columns to adjust for; by default the study's `covariates`. Site and scan length are always adjusted for."""
    adjust_for_motion: bool = True
    """Also adjust for the study's main measure of motion and its square, if it has one."""
    task: str | None = None
    """The task whose scans are used. By default `rest`, else the one that most subjects have."""
    kinds: Annotated[list[Kind], many, Field(min_length=1)] = Field(default=list(KINDS))
    """The kinds of feature to test: `global` and `node` metrics, `network` pairs and `edge`s. Fewer give more power."""
    nbs_threshold: Annotated[float, Field(gt=0)] | None = 3.1
    """The |t| above which edges form the components of the network-based statistic. `null` leaves that test out."""
    permutations: int = Field(default=2000, ge=100, le=20_000)
    """The number of draws that flip signs. All hypotheses share their draws, so the largest number serves all."""

    @property
    def label(self) -> str:
        return self.name or self.variable or "change"

    @property
    def tested_variables(self) -> list[str]:
        """Harmonising must not protect these, or it would write their effect into the data."""
        return [self.variable] if self.variable else []

    @model_validator(mode="after")
    def _is_one_question(self) -> Self:
        if self.variable is None and (self.change is None or self.contrast):
            raise ValueError("name the column to test in `variable:`")
        if self.session is not None and self.change:
            raise ValueError("`session` and `change` both choose sessions; keep one")
        return self


def _named_apart(hypotheses: list[HypothesisOptions]) -> list[HypothesisOptions]:
    for label, count in Counter(one.label.casefold() for one in hypotheses).items():
        if count > 1:
            raise ValueError(f"{count} hypotheses are called {label!r}; give each its own `name:`")
    return hypotheses


Hypotheses = Annotated[list[HypothesisOptions], many, Field(min_length=1), AfterValidator(_named_apart)]
