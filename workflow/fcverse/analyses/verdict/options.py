"""The `verdict:` section of a study."""

from typing import Annotated, Literal

from pydantic import Field

from fcverse.core.fields import many
from fcverse.core.registry import Options
from fcverse.methods.scores.options import IccModel

Priority = Literal["reliability", "motion", "fingerprint"]
Flag = Literal["unequal_lengths", "low_dof", "parcel_mean_gsr"]


class VerdictOptions(Options):
    """How cells are ranked, and the rules of the recommendation."""

    metric: str | None = None
    """The metric of the headline, or `edges`. By default the grid's first, or `edges` if that one gets no pipeline
    or, unlike `edges`, only one that is clearly tied to motion."""
    priorities: Annotated[list[Priority], many] = []
    """Each in turn drops the cells that are clearly worse than another that is left. By default `reliability`, then
    `motion`, then for edges `fingerprint`; a graph's fingerprint says little of one metric."""
    min_icc: float = Field(default=0.1, ge=0, le=1)
    """The least ICC, adjusted for motion, that a recommended cell may have."""
    max_qcfc: float | None = Field(default=None, gt=0, le=1)
    """The largest median |r| with motion that a recommended cell may have."""
    barred_flags: Annotated[list[Flag], many] = Field(default=["unequal_lengths", "low_dof"])
    """A cell with one of these flags in cells.tsv is ranked, but never recommended."""
    icc_model: IccModel | None = None
    """The form of ICC to rank by. By default the first of `scores.icc_models` that is no mixed model, else `icc1`."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.999)
    """Of the tied set, of each end of a rank interval, and of `beats_chance`."""
    max_loss: float = Field(default=0.1, ge=0, le=0.9)
    """The share of the fullest cell's scans that the shared sample may lose. A cell that costs more is set apart."""
    resamples: int = Field(default=500, ge=100, le=10_000)
    """Bootstraps of subjects or families, and as many half-samples."""
    sample_edges: int = Field(default=2000, ge=100, le=100_000)
    """With more edges than this, resamples and half-samples use a seeded sample. The scores use every edge."""
    noise_control: bool = True
    """Also score one FC cell with phase-randomised parcels, which costs three jobs."""
