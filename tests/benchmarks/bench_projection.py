"""Projects the cost of Jiang et al.'s grid from real jobs at four sizes, and checks that against one real slice.

Work per scan is measured on a few scans and interpolated in log parcels. Scoring is measured on a full-sized cohort.
Above 360 parcels the series are simulated from real ones, with the same distribution of r.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from bench_filters import simulated_series
from bench_startup import startup_seconds
from fcverse.core.folders import WORKFLOW
from fcverse.engine.jobs import result_path
from fcverse.methods.scores.similarity import similarity
from fcverse.pipeline.costs import SCHEDULING_SECONDS
from harness import Figure, cpu_seconds, real_series
from jobs import process_seconds, tasks, work_seconds, write_study

PRESET = yaml.safe_load((WORKFLOW / "config" / "presets" / "jiang2023.yaml").read_text())
GRID = {axis: levels for axis, levels in PRESET["grid"].items() if axis not in ("parcellation", "denoise")}
CONFIG = {"scores": PRESET["scores"], "verdict": {"noise_control": False}}
CORTEX = [*range(100, 1001, 100), 210, 360]
PARCELS = [*CORTEX, *(n + 358 for n in CORTEX)]
SCANS = 328
SAMPLES = {100: 16, 458: 3, 858: 1, 1358: 1}
"""Scans measured at each number of parcels."""
BANDS = {"slow6": 2, "slow4": 2, "slow2": 3}
"""Each band that is measured, and how many of the seven it stands for."""
PER_SCAN = ("series", "signals", "fc", "topology", "metrics")
SCORED_PARCELS = 200


def series_of(index, n):
    real = real_series(index % 8)
    real = np.roll(real, 97 * (index // 8), axis=0)
    return real[:, np.linspace(0, 359, n).astype(int)] if n <= 360 else simulated_series(real, n)


def per_scan(folder, n, band, scans):
    """Seconds and bytes a scan by stage, and the jobs by stage, for one parcellation and band."""
    study = write_study(
        folder / f"{n}{band}{scans}", (series_of(i, n) for i in range(scans)), grid=GRID | {"band": [band]}, **CONFIG
    )
    seconds, disk, planned = Counter(), Counter(), tasks(study)
    for task in (task for task in planned if task.job.stage in PER_SCAN):
        seconds[task.job.stage] += work_seconds(task) / scans
        path = result_path(task.root, task.job.name)
        disk[task.job.stage] += 0 if task.job.stage == "metrics" else path.stat().st_size / scans
    return seconds, disk, Counter(task.job.stage for task in planned if not task.job.gathers)


def per_cohort(folder, scans):
    """Seconds that depend on the whole cohort: to score a graph cell, and per edge to score FC and to compare scans."""
    series = (series_of(index, SCORED_PARCELS) for index in range(scans))
    study = write_study(folder / f"cohort{scans}", series, grid={"filter": ["prop10"]}, **CONFIG)
    seconds = {task.job.stage: work_seconds(task) for task in tasks(study) if not task.job.gathers}
    edges = SCORED_PARCELS * (SCORED_PARCELS - 1) // 2
    block = np.random.default_rng(0).random((scans, edges))
    compare = cpu_seconds(lambda: similarity(lambda: iter([block])))
    return seconds["graph_scores"], seconds["edge_scores"] / edges, compare / edges


class Projection:
    def __init__(self, folder):
        self.folder = folder
        per_scan(folder, 30, "slow4", 1)  # loads the kernels
        self.measured = {(n, band): per_scan(folder, n, band, scans) for n, scans in SAMPLES.items() for band in BANDS}
        self.jobs = self.measured[100, "slow4"][2]
        self.startup = startup_seconds(grid={"band": ["slow4"], "filter": ["mst"]}, **CONFIG)

    def at(self, n, band, part, stage):
        values = [self.measured[size, band][part][stage] for size in SAMPLES]
        return np.exp(np.interp(np.log(n), np.log(list(SAMPLES)), np.log(np.maximum(values, 1e-9))))

    def cost(self, parcels, bands, scans):
        """Seconds and bytes by stage."""
        score_graph, score_edge, compare_edge = per_cohort(self.folder, scans)
        seconds, disk = Counter(), Counter()
        for n in parcels:
            edges = n * (n - 1) // 2
            for band, times in bands.items():
                for stage in PER_SCAN:
                    share = times / sum(bands.values()) if stage == "series" else times
                    seconds[stage] += share * scans * self.at(n, band, 0, stage)
                    disk[stage] += share * scans * self.at(n, band, 1, stage)
                seconds["metrics"] += times * self.jobs["metrics"] * edges * compare_edge
                seconds["scores"] += times * (edges * score_edge + self.jobs["graph_scores"] * score_graph)
                starts = (self.jobs[stage] * (own + SCHEDULING_SECONDS) for stage, own in self.startup.items())
                seconds["start-up"] += times * sum(starts)
                disk["metrics"] += times * self.jobs["metrics"] * 8 * scans * (scans + 10)
        return seconds, disk


def run():
    with TemporaryDirectory() as name:
        projection = Projection(folder := Path(name))
        for n in SAMPLES:
            each = sum(times * projection.measured[n, band][0].total() for band, times in BANDS.items()) / 7 / 48
            yield Figure(f"One pipeline on one scan of {n:,} parcels, mean over the grid", each, "s")
        seconds, disk = projection.cost(PARCELS, BANDS, SCANS)
        for stage, total in seconds.items():
            yield Figure(f"Projected grid: {stage}", total / 3600, "core-hours")
        yield Figure("Projected grid: 8,064 pipelines x 328 scans", seconds.total() / 3600, "core-hours", 192)
        yield Figure("Projected disk", disk.total() / 1e9, "GB")
        yield Figure("Projected disk with `drop_intermediates`", (disk.total() - disk["signals"]) / 1e9, "GB")

        scans, grid = 48, GRID | {"band": ["slow4"]}
        study = write_study(folder / "slice", (series_of(index, 360) for index in range(scans)), grid=grid, **CONFIG)
        words = ["-m", "snakemake", "-s", WORKFLOW / "Snakefile", "--configfile", study, "--cores", "1"]
        work = f"Slice: 48 pipelines x {scans} scans of 360 real parcels"
        yield Figure(f"{work}, projected", projection.cost([360], {"slow4": 1}, scans)[0].total(), "s")
        yield Figure(f"{work}, run through Snakemake", process_seconds(words, study.parent), "s")
