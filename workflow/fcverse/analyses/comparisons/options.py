"""The `identifiability:` section of a study."""

from fcverse.core.fields import Name
from fcverse.core.registry import Options


class IdentifiabilityOptions(Options):
    rank_control: list[tuple[Name, Name]] = []
    """Pairs of estimators, such as `[[pearson, partial]]`. The first one's weights are dealt out in the second's rank order."""  # noqa: E501
