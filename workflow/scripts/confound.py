"""Fits the errors-in-variables line, and those it is held against, to a phenotype table."""

from collections.abc import Callable

from fcverse.analyses.confound.analysis import analyse
from fcverse.analyses.confound.figures import draw_figures
from fcverse.analyses.confound.phenotypes import choose_sample, read_phenotypes
from fcverse.analyses.confound.plan import ConfoundSpec
from fcverse.analyses.confound.traces import frame_errors
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.recordings import read_recording
from fcverse.methods.signals.recording import Recording
from fcverse.pipeline.motion import load_recording


def run(spec: ConfoundSpec, task: Task, out: Writer) -> None:
    options, table = spec.options, read_phenotypes(spec.options)
    errors = None if spec.traces is None else frame_errors(spec.traces, _reader(task))
    sample, left_out = choose_sample(table, options, errors)
    tables = analyse(sample, options["resamples"], options["folds"], options["multipliers"], spec.seed)
    why_empty = {name: "there are not two sites" for name, rows in tables.items() if not rows}
    out.tables(tables | {"confound_excluded": left_out}, why_empty)
    for name, content in draw_figures(sample, tables):
        out.file(f"figures/{name}", content)


def _reader(task: Task) -> Callable[[str], Recording | None]:
    """From the path of an FD file or, in a job that needs the study's motion, from the id of a scan."""
    if not task.job.needs:
        return lambda path: read_recording({"fd_path": path}, None)
    records = (record for role in task.job.needs if role != "motion" for record in task.open(role).note("scans"))
    names = {record["id"]: record["recording"] for record in records if record["recording"]}
    motion = task.open("motion")
    return lambda scan: load_recording(motion, names[scan])
