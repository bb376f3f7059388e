"""Makes a scan of each slice of a file that holds the matrices of all subjects."""

from dataclasses import dataclass
from pathlib import Path

from fcverse.core.errors import InputError, some
from fcverse.io.derivatives.found import ScanSearch
from fcverse.io.named_arrays import SCAN_FIELDS
from fcverse.io.rows import read_rows
from fcverse.io.stacks import WHICH_ORDER, Stack
from fcverse.io.subjects import loose
from fcverse.io.tables import read_table

_SUBJECT = ("subject", "participant_id", "participant", "subject_id", "sub_id", "subid", "subj", "sub", "eid", "id")
_OF_THE_SAME_PEOPLE = (*SCAN_FIELDS, "parcellation", "denoise", "estimator", "variable")
_SUMMARIES = ("mean", "average", "median", "total", "sum", "sd", "std")
_KEPT = ("site", "mean_fd", "mean_rms", "frames")


@dataclass(frozen=True)
class StackOptions:
    """What `init` is told of matrices that a file does not show."""

    subjects: Path | None = None
    """A list or table with a row for each slice, in order."""
    edge_order: str | None = None


def order_columns(stack: Stack, options: StackOptions) -> dict[str, str]:
    """The column `edge_order`, for matrices that are kept as triangles."""
    if not stack.needs_order:
        return {}
    if not options.edge_order:
        raise InputError(
            f"{stack.path} holds each matrix as a triangle of {stack.parcels} parcels, and cannot show their order. "
            f"Say it with --edge-order: {WHICH_ORDER}."
        )
    return {"edge_order": options.edge_order}


def slice_fields(
    stack: Stack, named: dict[str, str], options: StackOptions, search: ScanSearch
) -> list[dict[str, str]]:
    """The subject and further cells of each slice that holds a matrix. `named` are the fields of the file's name."""
    if options.subjects:
        listed = _read_subjects(options.subjects, named)
        if len(listed) != len(stack):
            several = f" For several stacks, give it a column `{next(iter(named))}` too." if named else ""
            raise InputError(
                f"--subjects: {options.subjects} lists {len(listed):,} scans, but {stack.path} holds {len(stack):,}. "
                f"Give a row for each slice, in the order of the stack.{several}"
            )
    elif stack.subjects:
        listed = [{"subject": subject} for subject in stack.subjects]
    else:
        # Bare numbers would be matched to whoever has them in a participants table.
        group = "".join(f"{value}_" for name, value in named.items() if name not in _OF_THE_SAME_PEOPLE)
        listed = [{"subject": f"{group}slice{number:03}"} for number in range(1, len(stack) + 1)]
        search.notes.append(
            f"{stack.path.name} does not name its subjects, so they are called {listed[0]['subject']} and so on. "
            "To name them, give --subjects a list with a row for each slice."
        )
    for heading, cells in stack.held.lists.items():
        if heading.casefold() in SCAN_FIELDS and len(cells) == len(stack):
            for fields, cell in zip(listed, cells, strict=True):
                fields.setdefault(SCAN_FIELDS[heading.casefold()], cell)
    empty = [number for number in range(1, len(stack) + 1) if stack.is_empty(number)]
    if empty:
        search.notes.append(f"Passed over {len(empty)} empty slice(s) of {stack.path.name}, such as slice {empty[0]}.")
    scans = [fields | {"slice": str(number)} for number, fields in enumerate(listed, start=1) if number not in empty]
    summaries = [fields["subject"] for fields in scans if fields["subject"].casefold() in _SUMMARIES]
    if summaries:
        search.notes.append(f"Passed over {some(summaries)} in {stack.path.name}, which is no subject.")
    return [fields for fields in scans if fields["subject"] not in summaries]


def _read_subjects(path: Path, named: dict[str, str]) -> list[dict[str, str]]:
    """A bare list of identifiers, or a table. Its columns about people stay there, for use as `participants`.

    Of a table with a column for one of the `named` fields, only the rows that have the same value are taken.
    """
    rows = [list(filter(None, row.cells)) for row in read_rows(path)[0] if any(row.cells)]
    names = [cell for cells in rows for cell in cells]
    if (len(rows) == 1 or len(names) == len(rows)) and names[0].casefold() not in _SUBJECT:
        return [{"subject": name} for name in names]
    table = read_table(path, aliases=SCAN_FIELDS | {name: name for name in (*_SUBJECT, *_KEPT)})
    subject = next((name for name in _SUBJECT if name in table.columns), None)
    if subject is None:
        raise InputError(f"--subjects: {path} has no column `subject`. Name it so, or give a bare list of subjects.")
    columns = {name: table.text(name) for name in (*SCAN_FIELDS.values(), *_KEPT, *named) if name in table.columns}
    columns["subject"] = table.text(subject)
    listed = [{name: cells[row] for name, cells in columns.items()} for row in range(len(table))]
    shared = named.keys() & columns.keys()
    return [fields | named for fields in listed if all(loose(fields[name]) == loose(named[name]) for name in shared)]
