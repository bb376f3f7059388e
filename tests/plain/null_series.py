"""A study of two groups from series, in which the groups differ only as asked."""

import numpy as np
import pandas as pd

from studies import Study

SHORTER = np.concatenate([np.linspace(60, 200, 20), np.linspace(100, 400, 20)]).astype(int)
"""Frames of the 20 patients, and then of the 20 controls."""


def groups_study(folder, seed=0, frames=120, strength=1.0, coupling=0.0, **config):
    """16 parcels in two networks. In patients, loadings are times `strength`, and `coupling` joins two parcels."""
    rng, patient = np.random.default_rng(seed), np.arange(40) < 20
    folder.mkdir(parents=True, exist_ok=True)
    for subject, count in enumerate(np.broadcast_to(frames, 40)):
        loadings = np.eye(2).repeat(8, axis=1) * rng.normal(0.8, 0.15, 16) + rng.normal(0.2, 0.1, (2, 16))
        series = rng.normal(size=(count, 2)) @ loadings * (strength if patient[subject] else 1)
        series += rng.normal(size=(count, 16))
        series[:, [0, -1]] += coupling * patient[subject] * rng.normal(size=(count, 1))
        np.save(folder / f"{subject}.npy", series)
    scans = pd.DataFrame({"subject": range(40), "group": np.where(patient, "patient", "control"), "tr": 2})
    scans = scans.assign(parcellation="all", path=[f"{subject}.npy" for subject in range(40)])
    scans.to_csv(folder / "scans.csv", index=False)
    base = {"name": "groups", "scans": "scans.csv", "parcellations": {"all": {}}, "verdict": {"noise_control": False}}
    return Study(folder, base | {"scores": {"bootstraps": 0, "permutations": 0}}).save(**config)


def finding_of(study):
    return study.table("hypothesis_joint").query("metric == 'all'").iloc[0]
