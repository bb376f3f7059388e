"""Moves a still volume as each scan's head moved. The result stands in for both the series and the motion stage."""

from pathlib import Path

from fcverse.core.errors import InputError
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.prediction.still import read_still_head
from fcverse.methods.signals.recording import Recording
from fcverse.pipeline.recordings import load_recording, store_recording


def run(task: Task, out: Writer) -> None:
    real, motion = task.open("series"), task.open("motion")
    labels = task["labels"]
    if labels and (odd := next((label for label in labels if not label.isdecimal()), None)) is not None:
        raise InputError(f"the parcels' `index` holds {odd!r}, but must give each one's value in {task['atlas']}.")
    count = task["count"] or len(task["kept"])
    head = read_still_head(Path(task["volume"]), Path(task["atlas"]), labels and list(map(int, labels)), count)
    stored = set()
    for record in real.note("scans"):
        if record["excluded"]:
            continue
        recording = load_recording(motion, record["recording"])
        if recording is None or (parameters := recording.parameters()) is None:
            raise InputError(
                f"{record['id']}: its confounds lack the six motion parameters, which `motion_only` needs."
            )
        out.array(
            f"series/{record['variant']}/{record['id']}", head.series(parameters, task["realign"])[:, task["kept"]]
        )
        if record["recording"] not in stored:
            # Without the real global signal, GSR takes the mean of the simulated parcels.
            traces = {name: trace for name, trace in recording.columns.items() if name != "global_signal"}
            store_recording(out, record["recording"], Recording(traces))
            stored.add(record["recording"])
    out.note("scans", real.note("scans"))
    out.note("parcels", real.note("parcels"))
