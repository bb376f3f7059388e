"""The Human Connectome Project: rest and task runs, cleaned or not, and their visits."""

import re
from pathlib import Path

from fcverse.io.derivatives.denoising import SourceDenoising
from fcverse.io.derivatives.found import FoundScan, ScanSearch
from fcverse.io.subjects import subject_and_visit

RUN = re.compile(r"(?:rfMRI_REST(?P<session>\d)(?P<part>[a-z]?)|tfMRI_(?P<task>[A-Z]+))_(?P<direction>LR|RL|AP|PA)")
VERSION = re.compile(
    r"(?P<cifti>_Atlas(?P<msmall>_MSMAll)?)?(?:_(?P<variant>hp\d+_clean(?:_rclean)?(?:_tclean)?))?"
    r"(?(cifti)\.dtseries\.nii|\.nii\.gz)"
)
TASK_DAY = dict.fromkeys(("WM", "GAMBLING", "MOTOR"), "1") | dict.fromkeys(
    ("LANGUAGE", "SOCIAL", "RELATIONAL", "EMOTION"), "2"
)
"""The session that a task shares with REST1 or REST2 in the young adult protocol."""


def find_hcp(roots: list[Path]) -> ScanSearch:
    """Trees that share folders are visits, in the order given, but one with `retest` in its path comes last."""
    search = ScanSearch()
    subjects = {root: {path.parent.name for path in root.glob("*/MNINonLinear")} for root in roots}
    trees = sorted((root for root in roots if subjects[root]), key=lambda root: str(root).casefold().count("retest"))
    repeated = sum(map(len, subjects.values())) > len(set().union(*subjects.values()))
    for number, root in enumerate(trees, start=1):
        if repeated:
            search.notes.append(f"Visit {number} is {root}.")
        for folder in sorted(root.glob("*/MNINonLinear/Results/?fMRI_*")):
            if run := RUN.fullmatch(folder.name):
                subject, visit = subject_and_visit(folder.parents[2].name)
                session = run["session"] or ("" if visit else TASK_DAY.get(run["task"], ""))
                entities = {"sub": subject, "visit": visit or str(number) * repeated, "ses": session}
                entities |= {"task": run["task"] or "rest", "run": (run["part"] or "") + run["direction"]}
                search.scans += _versions(folder, root, entities)
            else:
                search.passed_over["runs joined together, or 7T runs"].append(folder)
    return search


def _versions(folder: Path, root: Path, entities: dict[str, str]) -> list[FoundScan]:
    def present(name: str) -> Path | None:
        return folder / name if (folder / name).is_file() else None

    motion = present("Movement_Regressors.txt")
    columns: dict[str, Path | str | None] = {
        "motion_path": motion,
        "motion_format": "hcp" if motion else None,
        "rms_path": present("Movement_RelativeRMS.txt"),
    }
    acquisition = tuple((entity, value) for entity, value in entities.items() if value)
    scans = []
    for path in sorted(folder.glob(f"{folder.name}*")):
        if version := VERSION.fullmatch(path.name.removeprefix(folder.name)):
            space = "MSMAll" if version["msmall"] else "MSMSulc" if version["cifti"] else "MNI152NLin6Asym"
            variant = version["variant"] or ""
            steps = {"_clean": "ICA-FIX", "_rclean": "reclassified components", "_tclean": "temporal ICA"}
            denoising = SourceDenoising(", ".join(words for mark, words in steps.items() if mark in variant))
            scans.append(FoundScan(path, root, acquisition, space, "image", None, variant, denoising, columns=columns))
    return scans
