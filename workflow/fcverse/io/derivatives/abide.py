"""Downloads the preprocessed series of ABIDE I through nilearn, and writes a study of them."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from nilearn.datasets import fetch_abide_pcp

from fcverse.core.errors import InputError, suggest
from fcverse.io.derivatives.folders import longest_header
from fcverse.io.derivatives.found import ParcelSource
from fcverse.io.derivatives.study_files import NewStudy, refuse_to_overwrite, write_study

PIPELINES = ("cpac", "ccs", "dparsf", "niak")
REGRESSORS = {
    "cpac": (29, "24 motion terms, 5 CompCor components"),
    "ccs": (26, "24 motion terms, 2 tissue terms"),
    "dparsf": (26, "24 motion terms, 2 tissue terms"),
    "niak": (3, "scrubbing, 1 motion component, 2 tissue terms"),
}
"""What each pipeline removed beside drifts and the global signal."""
ATLASES = ("aal", "cc200", "cc400", "dosenbach160", "ez", "ho", "tt")
VARIANTS = ("filt_global", "filt_noglobal", "nofilt_global", "nofilt_noglobal")
SITE_TR = {
    **dict.fromkeys(("CALTECH", "CMU", "NYU", "SDSU", "STANFORD", "TRINITY", "UM_1", "UM_2", "USM", "YALE"), 2.0),
    **dict.fromkeys(("OLIN", "PITT"), 1.5),
    **dict.fromkeys(("LEUVEN_1", "LEUVEN_2"), 1.667),
    **dict.fromkeys(("KKI", "OHSU"), 2.5),
    **dict.fromkeys(("MAX_MUN", "UCLA_1", "UCLA_2"), 3.0),
    "SBL": 2.2,
}
PROTOCOL_TR = {"CMU_b": 1.5}
"""By the start of a scan's FILE_ID, where a site scanned in more than one way."""
TERMS = "ABIDE is for non-commercial research. Cite Di Martino et al. (2014) and Craddock et al. (2013)."


def fetch_abide(
    out: Path,
    atlas: Sequence[str] = (),
    pipeline: str = "cpac",
    variant: Sequence[str] = (),
    site: Sequence[str] = (),
    subjects: int | None = None,
    quality_checked: bool = True,
    url: str | None = None,
    progress: Callable[[str], object] = str,
) -> str:
    """Fill `out` with the series, their tables and study.yaml, and return a summary. A second call resumes the first.

    By default: AAL, all four variants, and everyone whom ABIDE's raters passed.
    """
    out = out.expanduser().resolve()
    atlases, variants = _known("--atlas", atlas or ["aal"], ATLASES), _known("--variant", variant or VARIANTS, VARIANTS)
    sites, [pipeline] = (
        _known("--site", site or list(SITE_TR), list(SITE_TR)),
        _known("--pipeline", [pipeline], PIPELINES),
    )
    if subjects is not None and subjects < 1:
        raise InputError(f"--subjects is {subjects}; give 1 or more.")
    refuse_to_overwrite(
        out, ["study.yaml", "scans.tsv", "participants.tsv", *(f"parcels_{name}.tsv" for name in atlases)]
    )
    common = {"data_dir": out, "pipeline": pipeline, "quality_checked": quality_checked, "url": url, "verbose": 0}
    try:
        people = fetch_abide_pcp(n_subjects=None, derivatives=[], **common).phenotypic
        people = people[people.SITE_ID.isin(sites)][:subjects]
        absent: set[int] = set()
        for name, group in people.groupby("SITE_ID"):
            progress(f"Fetching {len(group)} subjects of {name}")
            absent |= _fetch_site(group, atlases, variants, common)
    except OSError as error:
        raise InputError(f"ABIDE could not be downloaded ({error}). Run the same command again; it resumes.") from None
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{out / 'ABIDE_pcp'}: a file is not as published ({error}). Delete the folder and try again."
        ) from None
    people = people[~people.SUB_ID.isin(absent)]
    if people.empty:
        raise InputError("ABIDE has no series for this choice of sites, pipeline and atlases. Choose others.")

    write_study(out, _study(people, out / "ABIDE_pcp" / pipeline, atlases, variants))
    lines = [
        f"Fetched {len(people)} subjects of {people.SITE_ID.nunique()} site(s)"
        + ", of those whom ABIDE's raters passed" * quality_checked
        + f". Parcellations: {', '.join(atlases)}. Levels of denoise: {', '.join(variants)}.",
        *[f"Passed over {len(absent)} for whom the host lacks a file: {', '.join(map(str, sorted(absent)))}"]
        * bool(absent),
        TERMS,
        f"Wrote study.yaml and its tables in {out}. Next, from there: fcverse run study.yaml --cores 4",
    ]
    return "\n".join(lines)


def _study(people: pd.DataFrame, folder: Path, atlases: list[str], variants: list[str]) -> NewStudy:
    people = people.replace(-9999, float("nan"))
    rows = people.merge(pd.DataFrame(product(atlases, variants), columns=["atlas", "variant"]), how="cross")
    described = {level: _description(folder.name, level) for level in variants}
    files = rows.variant + "/" + rows.FILE_ID + "_rois_" + rows.atlas + ".1D"
    # The band-pass came after the regression, so how much of the band that took is unknown, and not counted.
    removed = REGRESSORS[folder.name][0] + rows.variant.str.endswith("_global")
    scans = pd.DataFrame(
        {
            "subject": rows.SUB_ID,
            "parcellation": rows.atlas,
            "denoise": rows.variant,
            "tr": list(map(scan_tr, rows.SITE_ID, rows.FILE_ID)),
            "mean_fd": rows.func_mean_fd,
            "path": [folder / file for file in files],
            "source_regressors": removed.astype("Int64").mask(rows.variant.str.startswith("filt")),
            "denoise_description": rows.variant.map(described),
        }
    )
    participants = pd.DataFrame(
        {
            "subject": people.SUB_ID,
            "site": people.SITE_ID,
            "age": people.AGE_AT_SCAN,
            "sex": people.SEX.map({1: "M", 2: "F"}),
            "group": people.DX_GROUP.map({1: "autism", 2: "control"}),
        }
    )
    return NewStudy(
        name="abide",
        about=f"ABIDE I, preprocessed with {folder.name}.",
        scans=scans,
        parcellations={
            name: ParcelSource(labels=tuple(longest_header(scans.path[scans.parcellation == name]))) for name in atlases
        },
        denoise=described,
        band=["none"],
        participants=participants,
        motion="mean_fd",
        covariates=["age", "sex"],
        site="site" if people.SITE_ID.nunique() > 1 else "",
    )


def _description(pipeline: str, variant: str) -> str:
    steps = [REGRESSORS[pipeline][1], "GSR" * variant.endswith("_global"), "0.01-0.1 Hz" * variant.startswith("filt")]
    return ", ".join(filter(None, steps))


def scan_tr(site: str, file_id: str) -> float:
    """In seconds. ABIDE's series carry none."""
    return PROTOCOL_TR.get(file_id.rpartition("_")[0], SITE_TR[site])


def _fetch_site(people: Any, atlases: list[str], variants: list[str], common: dict[str, Any]) -> set[int]:
    """Returns the subjects who lack a file. nilearn stops at each, so it is called again without them."""
    files, absent = dict(zip(people.SUB_ID.tolist(), people.FILE_ID, strict=True)), set[int]()
    waiting = list(product(atlases, variants))
    while waiting and (wanted := sorted(files.keys() - absent)):
        name, level = waiting[0]
        steps = {"band_pass_filtering": level.startswith("filt"), "global_signal_regression": level.endswith("_global")}
        try:
            fetch_abide_pcp(derivatives=[f"rois_{name}"], SUB_ID=wanted, **steps, **common)
            waiting.pop(0)
        except OSError as error:
            answer: Any = getattr(error, "response", None)
            lacking = {
                one for one in wanted if answer is not None and answer.status_code == 404 and files[one] in answer.url
            }
            if not lacking:
                raise
            absent |= lacking
    return absent


def _known(option: str, given: Sequence[str], known: Sequence[str]) -> list[str]:
    spelling = {name.casefold(): name for name in known}
    if unknown := [name for name in given if name.casefold() not in spelling]:
        raise InputError(f"{option}: ABIDE has no {unknown[0]!r}. {suggest(unknown[0], known)}")
    return list(dict.fromkeys(spelling[name.casefold()] for name in given))
