"""Motion and confound traces, as the motion stage stores them."""

from collections.abc import Mapping

import numpy as np

from fcverse.core.arrays import Bools, Row
from fcverse.core.errors import InputError
from fcverse.engine.results import Result, Writer
from fcverse.methods.signals.motion import displacement
from fcverse.methods.signals.recording import Recording, fit_recording


def store_recording(out: Writer, name: str, recording: Recording) -> None:
    """Traces may differ in length, so they lie end to end."""
    out.array(f"traces/{name}", np.concatenate(list(recording.columns.values())))
    out.note(f"lengths/{name}", {column: len(trace) for column, trace in recording.columns.items()})


def load_recording(motion: Result | None, name: str) -> Recording | None:
    """`name` is a record's `recording`, which is empty for a scan with no such files."""
    if motion is None or not name:
        return None
    lengths = motion.note(f"lengths/{name}")
    traces = np.split(motion[f"traces/{name}"], np.cumsum(list(lengths.values()))[:-1])
    return Recording(dict(zip(lengths, traces, strict=True)))


def motion_over(kept: Bools, recording: Recording | None, record: Row) -> dict[str, float]:
    """A scan's motion, with the measures that are defined over kept frames taken over these."""
    if recording is None or (kept.all() and len(kept) >= recording.frames):
        return record["motion"]
    return record["motion"] | displacement(recording, np.pad(kept, (0, max(recording.frames - len(kept), 0))))


def with_traces(recording: Recording, image: Result, files: Mapping[str, str]) -> Recording:
    """The recording with the traces that an image_traces job computed from its image."""
    traces = {name: image[f"traces/{name}"] for name in image.names("traces/")}
    try:
        return Recording(fit_recording(recording, len(traces["dvars"])).columns | traces)
    except InputError as error:
        raise InputError(f"{', '.join(files.values())}: {error}") from None


def acquired_frames(motion: Result | None, record: Row) -> int:
    """The frames of a scan, with those that its source censored and dropped."""
    recording = load_recording(motion, record["recording"])
    return max(record["frames"], recording.frames if recording else 0)
