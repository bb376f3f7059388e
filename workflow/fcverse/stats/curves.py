"""Lets the effect of a covariate curve. Each analysis decides how many squares its sample can afford."""

import numpy as np

from fcverse.core.arrays import Floats, Texts
from fcverse.stats.design import is_text


def is_continuous(values: Floats | Texts) -> bool:
    """With only two values, a number's square adds nothing."""
    return not is_text(values) and len(np.unique(values[np.isfinite(values)])) > 2


def square(values: Floats | Texts) -> Floats:
    """About the mean, so that rounding cannot take the curve out of a number such as the year of birth."""
    numbers = values.astype(np.float64)
    return (numbers - np.nanmean(numbers)) ** 2
