"""What scoring a cell gives."""

from dataclasses import dataclass, field

import numpy as np

from fcverse.core.arrays import Tables
from fcverse.methods.scores.columns import laid_out


@dataclass(frozen=True)
class Scored:
    tables: Tables = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Scores per edge or node, and the similarity of scans."""
    notes: dict[str, str] = field(default_factory=dict)
    """For each table with no rows, why."""

    def add(self, tables: Tables) -> None:
        for table, rows in laid_out(tables).items():
            self.tables.setdefault(table, []).extend(rows)

    def leave_empty(self, reason: object, *tables: str) -> None:
        for table in tables:
            self.tables[table] = []
            self.notes[table] = str(reason)
