"""What every reader of numbers returns: the values, and the names that the file gives them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

OF_PARCELS = re.compile(r"name|label|roi|region|parcel|node|area|atlas", re.IGNORECASE)
OF_SUBJECTS = re.compile(r"subj|^subs?(_?ids?|_?list|_?names?)?$|participant|^e?ids?$", re.IGNORECASE)
_OF_OTHERS = re.compile(
    r"file|path|cond|netw|^net|yeo|rsn|hemi|colou?r|communit|module|system|lobe|group", re.IGNORECASE
)


@dataclass(frozen=True)
class Matrix:
    """Values as the file lays them out, in its own float type, with NaN for missing ones."""

    values: NDArray[np.floating]
    column_names: list[str] | None = None
    row_names: list[str] | None = None
    note: str = ""
    """What was passed over, if anything."""
    lists: Mapping[str, list[str]] = field(default_factory=dict)
    """The lists of names or label numbers that a .mat file holds beside the values, by variable."""
    is_fisher_z: bool = False
    """The tool that wrote the file is known to store Fisher's z there."""

    def noting(self, note: str) -> Self:
        return replace(self, note="; ".join(filter(None, (self.note, note))))

    def transposed(self) -> Self:
        return replace(self, values=self.values.T, column_names=self.row_names, row_names=self.column_names)

    def named_by_lists(self) -> Self:
        """With the list that names parcels on each side that is as long as it. Of several, the first is taken."""
        if self.column_names or self.row_names:
            return self
        height, width = self.values.shape
        others = [name for name in self.lists if OF_SUBJECTS.search(name) or _OF_OTHERS.search(name)]
        meant = [name for name in self.lists if OF_PARCELS.search(name) and name not in others]
        for variable in dict.fromkeys([*meant, *self.lists]):
            names = self.lists[variable]
            # Some atlases repeat a few names. A list that mostly repeats itself gives networks or lobes.
            if variable not in others and len(names) in (height, width) and 2 * len(set(names)) >= len(names):
                columns, rows = (names if len(names) == side else None for side in (width, height))
                return replace(self, column_names=columns, row_names=rows).noting(
                    f"its parcels are named by {variable!r}"
                )
        if meant:
            return self.noting(f"the {len(self.lists[meant[0]])} texts in {meant[0]!r} do not name its parcels")
        return self
