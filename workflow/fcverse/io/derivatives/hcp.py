"""The Human Connectome Project: rest and task runs, cleaned or not, and the retest release as a second visit."""

import re
from pathlib import Path

from fcverse.io.derivatives.found import Candidate, Found

RUN = re.compile(r"(?:rfMRI_REST(?P<session>\d)|tfMRI_(?P<task>[A-Z]+))_(?P<direction>LR|RL|AP|PA)")
VERSION = re.compile(
    r"(?P<cifti>_Atlas(?P<msmall>_MSMAll)?)?(?:_(?P<variant>hp\d+_clean(?:_rclean)?(?:_tclean)?))?"
    r"(?(cifti)\.dtseries\.nii|\.nii\.gz)"
)
TASK_DAY = dict.fromkeys(("WM", "GAMBLING", "MOTOR"), "1") | dict.fromkeys(
    ("LANGUAGE", "SOCIAL", "RELATIONAL", "EMOTION"), "2"
)
"""The session that a task shares with REST1 or REST2 in the young adult protocol."""


def find_hcp(roots: list[Path]) -> Found:
    """Trees that share subjects are visits, in the order given, but one with `retest` in its path comes last."""
    found = Found()
    subjects = {root: {path.parent.name for path in root.glob("*/MNINonLinear")} for root in roots}
    trees = sorted((root for root in roots if subjects[root]), key=lambda root: str(root).casefold().count("retest"))
    repeated = sum(map(len, subjects.values())) > len(set().union(*subjects.values()))
    for visit, root in enumerate(trees, start=1):
        if repeated:
            found.notes.append(f"Visit {visit} is {root}.")
        for folder in sorted(root.glob("*/MNINonLinear/Results/?fMRI_*")):
            if run := RUN.fullmatch(folder.name):
                entities = {"sub": folder.parents[2].name, "visit": str(visit) * repeated}
                entities |= {"ses": run["session"] or TASK_DAY.get(run["task"], ""), "task": run["task"] or "rest"}
                found.candidates += _versions(folder, root, entities | {"run": run["direction"]})
            else:
                found.passed_over["runs joined together, or 7T runs"].append(folder)
    return found


def _versions(folder: Path, root: Path, entities: dict[str, str]) -> list[Candidate]:
    def present(name: str) -> Path | None:
        return folder / name if (folder / name).is_file() else None

    motion = present("Movement_Regressors.txt")
    columns = {
        "motion_path": motion,
        "motion_format": motion and "hcp",
        "rms_path": present("Movement_RelativeRMS.txt"),
    }
    acquisition = tuple((entity, value) for entity, value in entities.items() if value)
    candidates = []
    for path in sorted(folder.glob(f"{folder.name}*")):
        if version := VERSION.fullmatch(path.name.removeprefix(folder.name)):
            space = "MSMAll" if version["msmall"] else "MSMSulc" if version["cifti"] else "MNI152NLin6Asym"
            candidates.append(Candidate(path, root, acquisition, space, None, version["variant"] or "", "", columns))
    return candidates
