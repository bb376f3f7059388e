"""Random streams that follow from names, so that results depend on neither job order nor core count."""

from hashlib import sha256

import numpy as np


def generator(*names: object) -> np.random.Generator:
    """The same names always give the same stream, such as `generator("bootstrap", seed)`."""
    return np.random.default_rng(int.from_bytes(sha256("\0".join(map(str, names)).encode()).digest()))
