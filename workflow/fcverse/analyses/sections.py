"""The whole study file."""

from fcverse.analyses.comparisons.options import Identifiability
from fcverse.analyses.confound.options import ConfoundOptions
from fcverse.analyses.hypothesis.options import HypothesisOptions
from fcverse.analyses.prediction.options import PredictionOptions
from fcverse.analyses.structure.options import StructureOptions
from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.study.config import Config


class StudyConfig(Config):
    agreement: bool = False
    """Correlate the edge weights of every two estimators."""
    identifiability: Identifiability | None = None
    """Score how clearly each FC cell falls into 6 to 8 communities. `{}` turns it on."""
    prediction: PredictionOptions | None = None
    """Predict motion or a trait from each FC cell."""
    confound: ConfoundOptions | None = None
    """Fit an errors-in-variables line to a phenotype table. It needs no scans."""
    structure: StructureOptions | None = None
    """Score each FC cell against structural connectivity."""
    verdict: VerdictOptions = VerdictOptions()
    """How cells are ranked, and the rules of the recommendation."""
    hypothesis: HypothesisOptions | None = None
    """Test the effect of a group or trait on the global metrics, across the multiverse."""
