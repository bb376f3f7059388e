"""Whole studies through Snakemake: the demo, hcp60 beside a bare loop, and a dry run of Jiang's grid.

With FCVERSE_EARLIER set to the `fcverse` command of another installation, the demo is raced against that.
"""

import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

import fcverse
from fcverse.core.folders import WORKFLOW
from fcverse.io.derivatives.init import init_study
from fcverse.io.simulation.cohort import simulate_cohort
from fcverse.io.simulation.trees import write_hcp
from harness import DATA, Figure, Race, cpu_seconds
from jobs import command_seconds

FCVERSE = str(Path(sys.executable).with_name("fcverse"))
GRID = {
    "band": ["none", "classic"],
    "estimator": ["pearson", "shrinkage"],
    "transform": ["pos", "abs"],
    "filter": ["prop10", "deg15", "omst", "tmfg"],
}


def demo_seconds(command):
    """The second of two runs would have nothing to do, so a small study compiles the kernels first."""
    with TemporaryDirectory() as name:
        config = yaml.safe_load((WORKFLOW / "config" / "config.yaml").read_text())
        config |= {"name": "small", "simulate": {"subjects": 6, "runs": 1, "parcels": 20}}
        config["grid"] |= {"parcellation": ["cortex"], "denoise": ["none"], "band": ["none"], "transform": ["pos"]}
        (Path(name) / "small.yaml").write_text(yaml.safe_dump(config))
        command_seconds([command, "run", "small.yaml", "--cores", "1"], name)
        return command_seconds([command, "run", "--cores", "2"], name)


def demo():
    ours = demo_seconds(FCVERSE)
    if earlier := os.environ.get("FCVERSE_EARLIER"):
        yield Race("The demo", ours, "the other installation", demo_seconds(earlier), 5)
    else:
        yield Figure("The demo", ours, "s")


def bare_loop(scans):
    """The band's filter is left out, since the notebook functions do not filter."""
    for series, _, estimator in product(scans, GRID["band"], GRID["estimator"]):
        fc = fcverse.estimate_fc(series, estimator, tr=0.72)
        for transform, kept in product(GRID["transform"], GRID["filter"]):
            fcverse.measure_graph(fcverse.build_graph(fc, transform, kept), ["global"], "weighted")


def hcp60():
    source = DATA / "hcp60"
    scans = [np.load(source / path).astype(float) for path in pd.read_csv(source / "scans.tsv", sep="\t").path]
    config = {"name": "hcp60", "scans": str(source / "scans.tsv"), "participants": str(source / "participants.tsv")}
    config |= {"parcellations": {"all": {"parcels": str(source / "parcels.tsv")}}, "grid": GRID}
    bare_loop(scans[:1])
    bare = cpu_seconds(lambda: bare_loop(scans), 1)
    with TemporaryDirectory() as name:
        (Path(name) / "study.yaml").write_text(yaml.safe_dump(config | {"motion": "mean_rms"}))
        whole = command_seconds([FCVERSE, "run", "study.yaml", "--cores", "2"], name)
        disk = sum(path.stat().st_size for path in (Path(name) / "results").rglob("*") if path.is_file())
    yield Figure(f"hcp60, 32 graph cells: {whole:.0f} s, over a bare loop's {bare:.0f} s", whole / bare, "x", 2)
    yield Figure("Its results, over its series as float32", disk / sum(4 * one.size for one in scans), "x", 1.2)


def jiang():
    """The preset's grid on 328 listed scans, with parcel series of the atlases' sizes in place of images."""
    preset = yaml.safe_load((WORKFLOW / "config" / "presets" / "jiang2023.yaml").read_text())
    sizes = [*range(100, 1001, 100), 360, 246, *range(458, 1359, 100), 604, 718]
    with TemporaryDirectory() as name:
        yield from ()
