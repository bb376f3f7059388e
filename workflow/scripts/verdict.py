"""Ranks the cells of a study and recommends one."""

from fcverse.analyses.verdict.contenders import contenders
from fcverse.analyses.verdict.plan import VerdictSpec
from fcverse.analyses.verdict.sample import shared_scans
from fcverse.analyses.verdict.stored import Finished
from fcverse.analyses.verdict.tables import verdict_tables
from fcverse.analyses.verdict.wording import Circumstances
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.ranking.draws import draw
from fcverse.methods.ranking.scorer import Scorer, Settings


def run(spec: VerdictSpec, task: Task, out: Writer) -> None:
    options, finished = spec.options.model_dump(mode="json"), Finished(task, spec.compared)
    shared = shared_scans((cell.scans for cell in finished), options["max_loss"])
    cells, around, why_empty = [], Circumstances(0, 0, finished.missing, {}), {"verdict": "no cell has a result"}
    if shared:
        design, seed = finished.design(shared), spec.seed
        draws = draw(design, options["resamples"], seed)
        share = spec.min_acquisition_share
        scorer = Scorer(design, Settings(options["icc_model"], spec.task, share, options["sample_edges"], seed), draws)
        cells = list(contenders(finished, shared, scorer, draws))
        control = next(contenders(Finished(task, spec.control), shared, scorer, draws), None)
        around = Circumstances(len(draws.subjects), len(shared), finished.missing, scorer.lacking, control)
        why_empty["verdict"] = "; ".join(dict.fromkeys(scorer.lacking.values()))
        if spec.control.cells and control is None:
            why_empty["noise_control"] = f"{spec.control.cells[0].job} was skipped or did not finish; see its log"
    tables = verdict_tables(cells, spec.metrics, around, options)
    out.tables(tables, {table: why for table, why in why_empty.items() if not tables[table]})
