"""Reads every scan's motion and confound files, and sums each up."""

from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.recordings import read_recording
from fcverse.methods.signals.motion import summarise
from fcverse.pipeline.recordings import store_recording, with_traces


def run(task: Task, out: Writer) -> None:
    problems, summaries = Problems(), {}
    for name, source in task["recordings"].items():
        with problems.caught():
            recording = read_recording(source["files"], source["format"])
            if name in task.job.needs:
                with task.open(name) as image:
                    recording = with_traces(recording, image, source["files"])
            summaries[name] = summarise(recording, source["tr"], task["respiration"])
            store_recording(out, name, recording)
    problems.raise_any()
    out.note("summaries", summaries)
