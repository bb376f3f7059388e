"""How well halves choose, on cohorts whose retest is hidden: `python tests/verdict/hidden_retest.py DATA SCRATCH`.

Each cohort is run twice: whole, for each FC cell's true ICC between sessions, and with each subject's first scan
alone, for the provisional pick. The share is what the pick gains over the median cell, of what the best cell gains.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from plain.labs import without_report
from studies import Study

ESTIMATORS = ["pearson", "spearman", "coherence", "ledoit_wolf"]
COHORTS = {
    "kirby21": ("mean_fd", {"denoise": ["none", "gsr", "24p", "36p", "24p_censor"], "band": ["none", "classic"]}),
    "hcp60": ("mean_rms", {"band": ["none", "classic", "slow5", "slow4"]}),
    "hcp60_broadband": ("mean_rms", {"band": ["none", "classic", "slow4", "slow3", "slow2"]}),
}


def run(data, folder, scans, motion, grid):
    folder.mkdir(parents=True, exist_ok=True)
    paths = {column: [str(data / path) for path in scans[column]] for column in scans if column.endswith("path")}
    scans.assign(**paths).to_csv(folder / "scans.tsv", sep="\t", index=False)
    config = {"name": "study", "scans": "scans.tsv", "parcellations": {"all": {"parcels": str(data / "parcels.tsv")}}}
    with redirect_stdout(None):
        return without_report(Study(folder, config).save(motion=motion, grid=grid | {"estimator": ESTIMATORS}))


if __name__ == "__main__":
    for name in sys.argv[3:] or COHORTS:
        data, scratch = Path(sys.argv[1]).resolve() / name, Path(sys.argv[2]).resolve() / name
        scans = pd.read_csv(data / "scans.tsv", sep="\t", dtype=str)
        truth = run(data, scratch / "whole", scans, *COHORTS[name]).table("pareto").set_index("cell").icc.dropna()
        once = run(data, scratch / "once", scans.drop_duplicates("subject"), *COHORTS[name])
        (pick,), halves = once.table("recommendation").cell, once.table("pareto").set_index("cell").split_half
        share = (truth[pick] - truth.median()) / (truth.max() - truth.median())
        print(
            f"{name}: {len(truth)} cells; pick {pick}, halves {halves[pick]:.3f}, retest {truth[pick]:.3f};"
            f" best {truth.idxmax()} {truth.max():.3f}; median {truth.median():.3f}; share {share:.0%};"
            f" Spearman {halves.corr(truth, method='spearman'):.2f}",
            flush=True,
        )
