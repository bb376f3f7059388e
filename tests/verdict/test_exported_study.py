"""An exported study plans the very jobs of its cell, from any folder. Equal keys mean equal data, options and code."""

import pytest

from fcverse.app.cli.studies import planned
from fcverse.export.chosen import Chosen
from fcverse.export.study import one_pipeline
from studies import Study, simulated_study

OWN = {
    "levels": {"band": {"narrow": {"base": "classic", "high": 0.05}}, "filter": {"thin": {"base": "prop15"}}},
    "grid": {"band": ["none", "narrow"], "filter": ["mst", "thin"], "metric": ["clustering", "nodal"]},
    "verdict": {"metric": "clustering"},
    "hypothesis": {"variable": "trait"},
    "covariates": "age",
    "seed": 3,
}
SOURCES = {
    "table": {"parcellations": {"all": {}, "some": {"parcels": "data/parcels.tsv", "keep": {"structure": "cortex"}}}},
    "atlas": {"parcellations": {"balls": {"atlas": {"path": "data/parcels.tsv", "radius": 2}}}},
    "recipe": {"scans": None, "participants": None, "parcellations": {"all": {}}, "simulate": {"subjects": 8}},
}


@pytest.mark.parametrize("source", SOURCES)
def test_the_cell_keeps_its_key(source, tmp_path, monkeypatch):
    monkeypatch.setenv("FCVERSE_CACHE", str(tmp_path / "cache"))
    study, plan = planned([str(simulated_study(tmp_path / "first", **OWN, **SOURCES[source]).file)])
    cell = plan.cells[-1]
    again = Study(tmp_path / "second", one_pipeline(Chosen(study, study.multiverse, plan, cell, {}, []))).save().plan()
    assert [one.id for one in again.cells][1:] == [cell.id]
    if source == "recipe":  # its files are made under each study's own name, which is part of later keys
        assert again.jobs["simulated/cohort"].key == plan.jobs["simulated/cohort"].key
        assert again.cells[1].job.spec == cell.job.spec
    else:
        assert again.cells[1].job.key == cell.job.key
