"""The verdict's share of a study of 8,064 graph cells, from a real slice of one and rankings of full size."""

import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import yaml

from fcverse.analyses.verdict.contenders import contenders
from fcverse.analyses.verdict.stored import Finished
from fcverse.analyses.verdict.tables import verdict_tables
from fcverse.analyses.verdict.wording import Circumstances
from fcverse.app.cli.studies import planned
from fcverse.engine.jobs import StoredPlan, store_plan
from fcverse.engine.state import open_current
from fcverse.engine.task import Task
from fcverse.methods.ranking.draws import draw
from fcverse.methods.ranking.scorer import Scorer, Settings
from harness import DATA, Figure, cpu_seconds

SHAPE = {"parcellation": 24, "band": 7, "transform": 4, "filter": 12}
FC_CELLS, PER_FC, METRICS = 24 * 7, 4 * 12, 7
STUDY = {
    "name": "slice",
    "scans": str(DATA / "hcp60" / "scans.tsv"),
    "participants": str(DATA / "hcp60" / "participants.tsv"),
    "parcellations": {"all": {"parcels": str(DATA / "hcp60" / "parcels.tsv")}},
    "motion": "mean_rms",
    "covariates": ["age", "sex"],
    "grid": {"filter": ["prop10", "mst"]},
    "verdict": {"noise_control": False},
}


def run_slice():
    """The verdict's task, and the study's seconds at full size. Filters and scheduling are not counted."""
    Path("study.yaml").write_text(yaml.safe_dump(STUDY))
    _, plan = planned(["study.yaml"])
    stored, seconds = StoredPlan(store_plan(Path.cwd(), plan.entries())), {}
    for job in plan.jobs.values():
        if not job.gathers and job.stage != "sample":
            command = [sys.executable, "-m", "fcverse.engine.job", str(plan.root), str(stored.path), job.name]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            with open_current(plan.root, job) as result:
                seconds[job.stage] = min(seconds.get(job.stage, np.inf), result.stamp["cpu_seconds"])
    per_fc = sum(seconds[stage] for stage in ("signals", "fc", "edge_scores"))
    total = FC_CELLS * (per_fc + PER_FC * (seconds["metrics"] + seconds["graph_scores"]))
    return Task(plan.root, stored, plan.jobs["verdict"]), total


def spread_out(cell, metric):
    """8,064 cells like this one, each with noise of its own in the score and in every resample."""
    rng, cells = np.random.default_rng(0), []
    for levels in product(*map(range, SHAPE.values())):
        scores = {}
        for key in (key for key in cell.scores if key[0] == metric):
            score = cell.scores[key]
            noise = rng.normal(0, 0.03, len(score.resampled) + 1).astype(np.float32)
            drawn = {"resampled": score.resampled + noise[1:], "halves": score.halves + noise[1:]}
            scores[key] = replace(score, value=score.value + float(noise[0]), **drawn)
        place = cell.place | dict(zip(SHAPE, map(str, levels), strict=True))
        cells.append(replace(cell, id=str(levels), place=place, scores=scores))
    return cells


def run():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        task, study = run_slice()
        options, finished = task["options"], Finished(task, task["cells"])
        reading = cpu_seconds(lambda: Finished(task, task["cells"])) / len(task["cells"])
        ((fc, (edges, *graphs)),) = finished.by_source.items()
        finished.by_source[fc] = [edges, *(replace(graphs[n % 2], id=str(n)) for n in range(PER_FC))]
        design = finished.design(edges.scans)
        draws = draw(design, options["resamples"], 0)
        scorer, cells = Scorer(design, Settings("icc1", None, 0.25, options["sample_edges"], 0), draws), []
        scoring = cpu_seconds(lambda: cells.extend(contenders(finished, edges.scans, scorer, draws)), 1)
    metrics, around = {"clustering": "global", "edges": "edges"}, Circumstances(60, 240, 0, {})
    many = spread_out(cells[1], "clustering")
    verdict_tables(many[:9], metrics, around, options)
    # The two rankings by fingerprint cost less than one more metric.
    ranking = (METRICS + 1) * cpu_seconds(lambda: verdict_tables(many, metrics, around, options), 1)
    scoring = FC_CELLS * (scoring + (PER_FC + 1) * reading)
    yield Figure("Verdict, 8,064 cells x 240 scans: resampling (one FC cell's 48 graph cells, scaled)", scoring, "s")
    yield Figure("Verdict, 8,064 cells: rankings and tables (one of seven metrics, scaled)", ranking, "s")
    share = 100 * (scoring + ranking) / (study + scoring + ranking)
    yield Figure("Verdict's share of that study's CPU time (its cheapest cell, scaled; no filters)", share, "%", 10)
