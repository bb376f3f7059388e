"""Simulated cohorts of 100 and 1,000 subjects through Snakemake: time, memory, and what `fcverse check` expected.

Each has 4 scans a subject of 400 parcels x 500 frames, one FC cell and one graph cell. The larger needs 9 GB of disk.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from fcverse.app.cli.costs import expected_costs
from fcverse.app.cli.studies import planned
from fcverse.core.folders import WORKFLOW
from fcverse.engine.bundles import START_MB
from fcverse.io.simulation.cohort import simulate_cohort, write_series
from harness import Figure
from jobs import process_seconds

CONFIG = {
    "name": "scale",
    "scans": "scans.tsv",
    "participants": "participants.tsv",
    "parcellations": {"all": {"parcels": "parcels.tsv"}},
    "covariates": ["age", "sex"],
    "grid": {"band": ["classic"], "filter": ["prop10"]},
    "verdict": {"noise_control": False},
}
LINEAR = ("series", "signals", "fc", "topology")
"""The stages that compare no two scans."""


def run():
    for subjects in (100, 1000):
        with TemporaryDirectory() as name:
            folder, label = Path(name), f"{subjects:,} subjects"
            write_series(simulate_cohort(subjects, 2, 2, parcels=400, frames=500), folder, confounds=False)
            (study := folder / "study.yaml").write_text(yaml.safe_dump(CONFIG))
            costs = [cost for costs in expected_costs(planned([str(study)])[1]).values() for cost in costs]
            words = ["-m", "snakemake", "-s", WORKFLOW / "Snakefile", "--configfile", study, "--cores", "1"]
            seconds = process_seconds(words, folder)
            stages = json.loads((folder / "results/scale/provenance.json").read_text())["stages"]
            disk = sum(path.stat().st_size for path in (folder / "results").rglob("*") if path.is_file())
        memory = max(stage["memory_mb"] for stage in stages.values())
        yield Figure(f"{label}: whole run", seconds, "s")
        yield Figure(f"{label}: series to topology", sum(stages[stage]["cpu_seconds"] for stage in LINEAR), "s")
        yield Figure(f"{label}: largest job", memory / 1e3, "GB", 4)
        ratios = {
            "time": sum(cost.seconds for cost in costs) / seconds,
            "memory": (START_MB + max(cost.memory_mb for cost in costs)) / memory,
            "disk": sum(cost.disk_mb for cost in costs) * 1e6 / disk,
        }
        for what, ratio in ratios.items():
            yield Figure(f"{label}: factor by which `fcverse check` is off in {what}", max(ratio, 1 / ratio), "", 2)
