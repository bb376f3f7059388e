"""Reads every scan's motion and confound files, and sums each up."""

from collections import Counter

import pandas as pd

from fcverse.core.problems import Problems
from fcverse.core.wording import counted
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.recordings import read_recording
from fcverse.methods.signals.motion import summarise
from fcverse.pipeline.motion import MotionSpec, store_recording, with_traces


def run(spec: MotionSpec, task: Task, out: Writer) -> None:
    problems, summaries = Problems(), {}
    notes = Counter[str]()
    for name, source in spec.recordings.items():
        with problems.caught():
            recording = read_recording(source.files, source.format)
            if source.traces:
                with task.open(name) as image:
                    recording = with_traces(recording, image, source.files)
            summaries[name] = summarise(recording, source.tr, spec.respiration)
            notes.update(recording.notes)
            store_recording(out, name, recording)
    problems.raise_any()
    out.note("summaries", summaries)
    sentences = [f"In {counted(count, 'scan')}, {note}." for note, count in notes.items()]
    out.tables({"notes": pd.DataFrame({"table": "motion", "note": sentences})})
