import shutil

import pandas as pd
import pytest

from studies import simulated_study

GRID = {
    "denoise": ["none", "clean"],
    "band": ["none", "beyond"],
    "filter": ["prop30"],
    "metric": ["global_efficiency", "clustering", "nodal_degree"],
}


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A finished study with a skipped band, a level of its own, sessions named as in BIDS, and awkward columns."""
    study = simulated_study(
        tmp_path_factory.mktemp("lab"),
        {"subjects": 20, "parcels": 20, "frames": 150, "artifact": 0.2},
        levels={
            "denoise": {"clean": {"base": "gsr", "keep_frames": 140}},
            "band": {"beyond": {"base": "classic", "low": 0.3, "high": 0.4}},
        },
        grid=GRID,
        verdict={"metric": "edges", "resamples": 100},
        missing_values=[-999],
    )
    scans, people = (pd.read_csv(study.folder / "data" / name, sep="\t", dtype=str) for name in TABLES)
    scans = scans.assign(session="ses-" + scans.session, drug=scans.session.map({"1": "placebo", "2": "active"}))
    people = people.assign(code="0" + people.subject, remark="=1+1", value="7", age=["-999", *people.age[1:]])
    for name, table in zip(TABLES, (scans, people), strict=True):
        table.to_csv(study.folder / "data" / name, sep="\t", index=False)
    study.perform()
    return study


TABLES = ("scans.tsv", "participants.tsv")


@pytest.fixture
def moved(lab, tmp_path, monkeypatch):
    """A copy of the whole study, as the current folder."""
    monkeypatch.chdir(folder := shutil.copytree(lab.folder, tmp_path / "moved"))
    return folder
