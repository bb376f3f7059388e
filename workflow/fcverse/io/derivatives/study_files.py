"""Writes a new study: its commented study.yaml and its tables."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError


def refuse_to_overwrite(out: Path, names: Iterable[str]) -> None:
    if taken := [out / name for name in names if (out / name).exists() or (out / name).is_symlink()]:
        raise InputError(*(f"{path} exists, and is left as it is. Move it, or choose another --out." for path in taken))


def write_study(out: Path, settings: dict[str, Any], tables: dict[str, list[Row]], about: str) -> None:
    """`settings` are the keys of study.yaml. Where `parcels` is a list of labels, a table of them is written."""
    parcellations, tables = {}, dict(tables)
    for name, spec in settings["parcellations"].items():
        if isinstance(labels := spec.get("parcels"), list):
            column = "index" if all(map(str.isdecimal, labels)) else "name"
            spec = {"parcels": f"parcels_{name}.tsv"}
            tables[spec["parcels"]] = [{column: label} for label in labels]
        parcellations[name] = spec
    texts = {name: _table(rows, out) for name, rows in tables.items()}
    texts["study.yaml"] = _yaml(_plain(settings | {"parcellations": parcellations}, out), about)
    refuse_to_overwrite(out, texts)
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            with (out / name).open("x", encoding="utf-8", newline="") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another --out.") from None


def study_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_.-")[:60] or "study"


def _plain(value: Any, out: Path) -> Any:
    """Paths as text: relative for what lies in the study's own folder, so that the folder can move."""
    if isinstance(value, dict):
        return {key: _plain(item, out) for key, item in value.items()}
    if isinstance(value, Path):
        return f"./{value.relative_to(out)}" if value.is_relative_to(out) else str(value)
    return value


def _table(rows: list[Row], out: Path) -> str:
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [name for name in names if any(row.get(name) not in (None, "") for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(
        ["n/a" if row.get(name) in (None, "") else _plain(row[name], out) for name in columns] for row in rows
    )
    return text.getvalue()


def _flow(value: Any) -> str:
    """One line of YAML, quoted wherever it would otherwise not be read back as it is."""
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**30, allow_unicode=True)[1:-2]


def _yaml(settings: dict[str, Any], about: str) -> str:
    def line(key: str, example: Any, comment: str) -> str:
        return f"{'# ' * (key not in settings)}{key}: {_flow(settings.get(key, example))}  # {comment}"

    lines = [
        f"# {about} Run it with: fcverse run study.yaml --cores 4",
        line("name", None, "results go to results/<name>/"),
        "format: 1  # the version of this file's format",
        "scans: scans.tsv  # a row per file; delete rows to leave scans out",
        line("participants", "participants.tsv", "a row per subject"),
        line("motion", "mean_fd", "what QC-FC correlates with"),
        line("covariates", ["age", "sex"], "columns that QC-FC adjusts for"),
        *([line("site", None, "scores are adjusted for it")] if "site" in settings else []),
        "",
        "parcellations:",
        *(f"  {_flow(name)}: {_flow(spec)}" for name, spec in settings["parcellations"].items()),
        "",
        "grid:  # every combination is a cell; adding a level later computes only the new cells",
        f"  parcellation: {_flow(list(settings['parcellations']))}",
        f"  denoise: {_flow(settings['denoise'])}",
        f"  band: {_flow(settings['band'])}",
        "  estimator: [pearson, spearman]  # or partial, tikhonov, coherence, ...",
        "  # To score graphs as well as FC matrices:",
        "  # transform: [pos, abs]",
        "  # filter: [prop10, mst]",
        "  # weighting: [weighted]",
        "  # metric: [global]",
    ]
    return "\n".join(lines) + "\n"
