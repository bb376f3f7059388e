"""From study files to the plan of every job. An analysis joins the workflow here."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fcverse.analyses.comparisons.plan import plan_agreement, plan_identifiability
from fcverse.analyses.confound.plan import plan_confound
from fcverse.analyses.prediction.plan import plan_prediction
from fcverse.analyses.sections import StudyConfig
from fcverse.analyses.structure.plan import plan_structure
from fcverse.analyses.verdict.plan import plan_hypothesis, plan_verdict
from fcverse.core.atomic import write_bytes
from fcverse.core.problems import Problems
from fcverse.engine.plans import store_plan
from fcverse.pipeline.costs import is_light
from fcverse.pipeline.inputs import batches_file
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Plan
from fcverse.report.plan import plan_report
from fcverse.results.plan import plan_tables
from fcverse.study.files import StudyFiles
from fcverse.study.study import Study, check_study

ANALYSES = {
    "agreement": plan_agreement,
    "identifiability": plan_identifiability,
    "prediction": plan_prediction,
    "confound": plan_confound,
    "structure": plan_structure,
    "hypothesis": plan_hypothesis,
    "verdict": plan_verdict,
}
"""By the config key that asks for them. Each gets no pipeline if the study has no scans, or has other problems."""


def plan_study(raw: Mapping[str, Any], files: StudyFiles) -> tuple[Study, Plan]:
    """Check the study and plan it. Raises one InputError with every problem."""
    problems = Problems()
    study = check_study(StudyConfig, raw, files, problems)
    plan = Plan(study.root)
    pipeline = None
    if study.multiverse and not problems:
        pipeline = Pipeline(plan, study.config, study.multiverse)
        plan.notices += study.multiverse.cohort.unmatched()
    for section, analysis in ANALYSES.items():
        if getattr(study.config, section):
            with problems.caught(f"{files.label}: {section}: "):
                analysis(plan, study, pipeline)
    problems.raise_any()
    plan_tables(plan, study)
    plan_report(plan, study, pipeline)
    return study, plan


def store(study: Study, plan: Plan, folder: Path, remember_batches: bool) -> Path:
    """Store the plan for the jobs, with what the rules must know of the study as a whole."""
    if remember_batches and plan.batches:
        write_bytes(batches_file(plan.root), json.dumps(plan.batches).encode())
    about = {
        "root": str(plan.root),
        "cells": bool(plan.cells),
        "drop": study.config.drop_intermediates,
        "heavy": sorted({job.stage for job in plan.jobs.values() if not is_light(job)}),
    }
    return store_plan(folder, [("study", about), *plan.entries()])
