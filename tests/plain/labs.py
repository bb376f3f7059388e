"""Small studies on disk whose series have a planted truth."""

from unittest import mock

import numpy as np
import pandas as pd

import studies

PARCELS = 14


class Lab:
    """People whose parcels mix a few shared sources, each person in their own way."""

    def __init__(self, subjects, seed=0):
        self.rng, self.scans, self.series = np.random.default_rng(seed), [], []
        self.people = [f"s{number:02}" for number in range(subjects)]
        self.common = self.pattern()
        self.own = {subject: self.pattern() for subject in self.people}

    def pattern(self):
        return self.rng.standard_normal((4, PARCELS)) / 2

    def brain(self, mixing, frames=120):
        """Frames x parcels, in which the sources mix by the common pattern plus `mixing`."""
        return self.rng.standard_normal((frames, 4)) @ (self.common + mixing) + self.noise(frames)

    def noise(self, frames=120):
        return self.rng.standard_normal((frames, PARCELS))

    def add(self, series, **columns):
        self.series.append(series)
        self.scans.append({"tr": 2.0, **columns})

    def study(self, folder, **config):
        """Writes the scans, runs every job but the report, and returns the study. `fd` is a trace for each frame."""
        folder.mkdir(parents=True, exist_ok=True)
        table = pd.DataFrame(self.scans).assign(path=[f"{number}.npy" for number in range(len(self.scans))])
        for path, series in zip(table["path"], self.series, strict=True):
            np.save(folder / path, series)
        if "fd" in table:
            table["fd_path"] = table["path"].str.replace(".npy", "_fd.txt")
            for path, trace in zip(table["fd_path"], table.pop("fd"), strict=True):
                np.savetxt(folder / path, trace)
        table.to_csv(folder / "scans.tsv", sep="\t", index=False)
        structure = np.where(np.arange(PARCELS) < 10, "cortex", "subcortex")
        parcels = pd.DataFrame({"name": [f"p{number}" for number in range(PARCELS)], "structure": structure})
        parcels.to_csv(folder / "parcels.tsv", sep="\t", index=False)
        base = {"name": "lab", "scans": "scans.tsv", "parcellations": {"all": {"parcels": "parcels.tsv"}}, "grid": {}}
        return without_report(studies.Study(folder, base).save(**config))


def without_report(study):
    def perform(task, reason, perform=studies.perform):
        perform(task, "not needed here" if task.job.stage == "report" else reason)

    with mock.patch("studies.perform", perform):
        study.perform()
    return study


def main_row(study):
    (row,) = study.table("recommendation").query("main").itertuples()
    return row
