"""The levels of the estimator axis."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, field_validator

from fcverse.core.registry import Entry, Options, Registry

Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]


class EstimatorOptions(Options):
    fisher: bool = False
    """Take Fisher's z, atanh, of every edge."""
    negative: Literal["keep", "absolute", "zero"] = "keep"
    """Keep negative edges, take their absolute value, or set them to 0."""


class PartialOptions(EstimatorOptions):
    require_dof: bool = True
    """Use only scans with at least twice as many degrees of freedom as parcels. Lift it only to copy a paper."""


class TikhonovOptions(EstimatorOptions):
    rule: Literal["cross_validation", "mean_precision"] = "cross_validation"
    """`cross_validation` adds alpha to the correlation, and tunes it on contiguous folds. `mean_precision` is
    Mahadevan's rule on the raw covariance, which depends on the units of the series."""
    alpha: Positive | None = None
    """Use this alpha instead of choosing one for the cohort."""


class MiTimeOptions(EstimatorOptions):
    max_bins: int = Field(100, ge=2, le=256)
    """The most bins for a series. The Freedman-Diaconis rule asks for more only with a spike or many equal values."""


class TangentOptions(EstimatorOptions):
    fisher: bool = False
    """Must stay false: tangent values do not lie between -1 and 1."""

    @field_validator("fisher")
    @classmethod
    def _refuse_fisher(cls, fisher: bool) -> bool:
        if fisher:
            raise ValueError("tangent values do not lie between -1 and 1, so they have no Fisher z; remove the option.")
        return fisher


class ShrinkageOptions(EstimatorOptions):
    alpha: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Give the target this weight instead of tuning it for each scan."""


class PcaOptions(EstimatorOptions):
    components: Count | None = None
    """Keep this many eigenvalues instead of tuning the number for each scan."""


class FactorOptions(EstimatorOptions):
    factors: Count | None = None
    """Use this many factors instead of tuning the number for the cohort."""


class GraphicalLassoOptions(EstimatorOptions):
    alpha: Positive | None = None
    """Use this penalty instead of tuning one for the cohort."""


class RieOptions(PartialOptions):
    eta: Positive | Literal["theory"] | None = None
    """Use this eta instead of tuning it for each scan. `theory` is 1 / sqrt(parcels)."""


@dataclass(frozen=True)
class Estimator(Entry):
    """A way to turn series into a connectivity matrix. `fcverse.methods.connectivity.estimate` runs its functions."""

    options: type[Options] = EstimatorOptions
    fit: str = ""
    """The function that fits what all scans of a cell share, if they share anything."""
    path: str = ""
    """The function that gives the matrix at each value of the parameter, if there is a grid of them."""
    spectral: bool = False
    """It needs evenly spaced frames, so it sees the interpolated series rather than the kept frames."""
    signed: bool = True
    """Edges can be negative."""
    bounded: bool = True
    """Edges lie in [-1, 1]."""
    length_biased: bool = False
    """Independent series get a positive edge, whose size can depend on how many frames were kept."""
    pairwise: bool = False
    """Each edge comes from its own two series alone, so no covariance is inverted."""
    cost: tuple[float, float, float] = (500, 1, 10)
    """Nanoseconds a scan for each of frames x parcels, frames x parcels^2 and parcels^3."""


_HOME = "fcverse.methods.connectivity."

ESTIMATORS: Registry[Estimator] = Registry(
    "estimator",
    [
        Estimator(
            "pearson", "Pearson's correlation.", _HOME + "correlation:pearson", pairwise=True, cost=(25, 0.02, 0)
        ),
        Estimator(
            "spearman",
            "Spearman's rank correlation.",
            _HOME + "correlation:spearman",
            pairwise=True,
            cost=(60, 0.12, 0),
        ),
        Estimator(
            "partial",
            "Partial correlation, not regularised.",
            _HOME + "partial:partial",
            PartialOptions,
            cost=(45, 0, 1),
        ),
        Estimator(
            "tikhonov",
            "Partial correlation with a ridge, of one strength for the cohort.",
            _HOME + "tikhonov:tikhonov",
            TikhonovOptions,
            fit=_HOME + "tikhonov:fit",
            path=_HOME + "tikhonov:path",
            cost=(150, 0, 4),
            citation="see Mahadevan et al., 2021",
        ),
        Estimator(
            "coherence",
            "Squared coherence of Welch spectra, averaged over the band.",
            _HOME + "welch:coherence",
            spectral=True,
            signed=False,
            length_biased=True,
            pairwise=True,
            cost=(120, 0.02, 0.4),
            citation="see Mahadevan et al., 2021",
        ),
        Estimator(
            "wavelet_coherence",
            "Squared Morlet wavelet coherence, averaged over time and the band.",
            _HOME + "wavelet_coherence:wavelet_coherence",
            spectral=True,
            signed=False,
            length_biased=True,
            pairwise=True,
            cost=(2300, 0.4, 4.5),
            citation="see Mahadevan et al., 2021",
        ),
        Estimator(
            "mi_time",
            "Normalised mutual information from histograms.",
            _HOME + "mi_time:mi_time",
            MiTimeOptions,
            signed=False,
            length_biased=True,
            pairwise=True,
            cost=(40, 0.18, 0.2),
            citation="see Mahadevan et al., 2021",
        ),
        Estimator(
            "mi_frequency",
            "Normalised mutual information from the coherence in the band.",
            _HOME + "welch:mi_frequency",
            spectral=True,
            signed=False,
            length_biased=True,
            pairwise=True,
            cost=(70, 0.28, 0),
            citation="see Mahadevan et al., 2021",
        ),
        Estimator(
            "distance_correlation",
            "Distance correlation, which is 0 only for independent series.",
            _HOME + "distance_correlation:distance_correlation",
            signed=False,
            length_biased=True,
            pairwise=True,
            cost=(100, 6, 0),
            citation="Székely et al., 2007",
        ),
        Estimator(
            "tangent",
            "The covariance's deviation from the cohort's geometric mean.",
            _HOME + "tangent:tangent",
            TangentOptions,
            fit=_HOME + "tangent:fit",
            bounded=False,
            cost=(120, 0, 6),
            citation="Varoquaux et al., 2010",
        ),
        Estimator(
            "shrinkage",
            "Partial correlation, shrunk toward the identity.",
            _HOME + "shrinkage:shrinkage",
            ShrinkageOptions,
            path=_HOME + "shrinkage:path",
            cost=(240, 0, 4),
        ),
        Estimator(
            "group_shrinkage",
            "Partial correlation, shrunk toward the cohort's mean correlation.",
            _HOME + "group_shrinkage:group_shrinkage",
            ShrinkageOptions,
            fit=_HOME + "group_shrinkage:fit",
            path=_HOME + "group_shrinkage:path",
            cost=(300, 0, 8),
        ),
        Estimator(
            "pca",
            "Partial correlation with the smaller eigenvalues set to their mean.",
            _HOME + "pca:pca",
            PcaOptions,
            path=_HOME + "pca:path",
            cost=(260, 0, 4),
        ),
        Estimator(
            "cautious_pca",
            "Partial correlation with the smaller eigenvalues raised to the largest of them.",
            _HOME + "pca:cautious_pca",
            PcaOptions,
            path=_HOME + "pca:cautious_path",
            cost=(620, 0, 5),
        ),
        Estimator(
            "factor",
            "Partial correlation under a factor model.",
            _HOME + "factor:factor",
            FactorOptions,
            fit=_HOME + "factor:fit",
            path=_HOME + "factor:path",
            cost=(300, 0, 170),
        ),
        Estimator(
            "graphical_lasso",
            "Sparse partial correlation, by an L1 penalty.",
            _HOME + "graphical_lasso:graphical_lasso",
            GraphicalLassoOptions,
            fit=_HOME + "graphical_lasso:fit",
            path=_HOME + "graphical_lasso:path",
            cost=(300, 0, 80),
            citation="Friedman et al., 2008",
        ),
        Estimator(
            "ledoit_wolf",
            "Partial correlation with Ledoit and Wolf's shrinkage, which has nothing to tune.",
            _HOME + "ledoit_wolf:ledoit_wolf",
            cost=(50, 0, 0.7),
            citation="Ledoit and Wolf, 2004",
        ),
        Estimator(
            "rie",
            "Partial correlation with eigenvalues corrected by random matrix theory.",
            _HOME + "rie:rie",
            RieOptions,
            path=_HOME + "rie:path",
            cost=(320, 0.3, 2.5),
        ),
    ],
)
