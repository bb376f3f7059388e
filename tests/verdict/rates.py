"""Prints the simulated rates of docs/verdict.md: `PYTHONPATH=tests python tests/verdict/rates.py`."""

import numpy as np

from fcverse.methods.ranking.criteria import CRITERIA
from fcverse.methods.ranking.ranking import beats_chance, rank
from plain.multiverses import among_equals, edge_cohorts, icc_cohorts, qcfc_cohorts

EQUALS = {
    "ICC 0.5, 2 cells, 600 cohorts": ("icc", icc_cohorts(np.full(2, 0.5), 600)),
    "ICC 0.5, 200 cells, 300 cohorts": ("icc", icc_cohorts(np.full(200, 0.5), 300)),
    "the same, 20 subjects, 100 cohorts": ("icc", icc_cohorts(np.full(200, 0.5), 100, subjects=20)),
    "QC-FC 0.4, 100 cells, 300 cohorts": ("qcfc", qcfc_cohorts(np.full(100, 0.4), 300)),
    "edges, adjusted ICC, 8 cells, 60 cohorts": ("icc_adjusted", edge_cohorts("icc_adjusted", 8, 60)),
    "edges, QC-FC, 8 cells, 60 cohorts": ("qcfc", edge_cohorts("qcfc", 8, 60)),
    "fingerprint, 8 cells, 60 cohorts": ("fingerprint", edge_cohorts("fingerprint", 8, 60)),
    "the same, near 1": ("fingerprint", edge_cohorts("fingerprint", 8, 60, icc=0.6)),
}

if __name__ == "__main__":
    for name, (criterion, cohorts) in EQUALS.items():
        print(name, {key: round(float(value), 3) for key, value in among_equals(cohorts, criterion).items()})
    truth, places = np.append(0.8, np.linspace(0.6, 0.1, 49)), np.arange(1, 51)
    found = [rank(scores, CRITERIA["icc"], 0.95) for scores in icc_cohorts(truth, 300)]
    print("planted best: first", np.mean([one.rank[0] == 1 for one in found]))
    print("  tied", np.mean([one.tied[0] for one in found]), "among", np.mean([one.tied.sum() for one in found]))
    print("  ranks covered", np.mean([(one.low <= places) & (places <= one.high) for one in found]))
    nulls = icc_cohorts(np.zeros(50), 400)
    print("any of 50 nulls beats chance", np.mean([any(beats_chance(one, CRITERIA["icc"], 0.95)) for one in nulls]))
