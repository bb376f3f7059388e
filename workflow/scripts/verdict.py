"""Ranks the cells of a study and recommends one."""

from fcverse.analyses.verdict.contenders import contenders
from fcverse.analyses.verdict.sample import shared_scans
from fcverse.analyses.verdict.stored import Finished
from fcverse.analyses.verdict.tables import verdict_tables
from fcverse.analyses.verdict.wording import Circumstances
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.ranking.draws import draw
from fcverse.methods.ranking.scorer import Scorer, Settings


def run(task: Task, out: Writer) -> None:
    options, finished = task["options"], Finished(task, task["cells"])
    shared = shared_scans((cell.scans for cell in finished), options["max_loss"])
    cells, around, why_empty = [], Circumstances(0, 0, finished.missing, {}), {"verdict": "no cell has a result"}
    if shared:
        design, seed = finished.design(shared), task["seed"]
        draws = draw(design, options["resamples"], seed)
        share = task["min_acquisition_share"]
        scorer = Scorer(
            design, Settings(options["icc_model"], task["task"], share, options["sample_edges"], seed), draws
        )
        cells = list(contenders(finished, shared, scorer, draws))
        control = next(contenders(Finished(task, task["control"]), shared, scorer, draws), None)
        around = Circumstances(len(draws.subjects), len(shared), finished.missing, scorer.lacking, control)
        why_empty["verdict"] = "; ".join(dict.fromkeys(scorer.lacking.values()))
        if task["control"] and control is None:
            why_empty["noise_control"] = f"{task['control'][0]['job']} was skipped or did not finish; see its log"
    tables = verdict_tables(cells, task["metrics"], around, options)
    out.tables(tables, {table: why for table, why in why_empty.items() if not tables[table]})
