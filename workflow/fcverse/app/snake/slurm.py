"""Notices a SLURM cluster on which Snakemake's plugin can hang."""

import re
import subprocess
from contextlib import suppress

LEAST_JOB_AGE = 120
"""Seconds. Where finished jobs leave the queue sooner, the plugin polls `sacct` in place of `squeue`."""


def polling_note() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        settings = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True, timeout=20).stdout
        if (age := re.search(r"MinJobAge\s*=\s*(\d+)", settings)) and 0 < int(age[1]) < LEAST_JOB_AGE:
            return (
                f"Note: this cluster forgets finished jobs after {age[1]} s, so Snakemake may wait for ever on one "
                "that was cancelled. If the queue is empty and the run does not end, stop it and start it again."
            )
    return ""
