"""Plain files, found by a pattern such as `{subject}/timeseries_{parcellation}.csv` whose fields are scan columns."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fcverse.core.errors import InputError, suggest
from fcverse.io.bids import parse_name
from fcverse.io.derivatives.found import FoundScan, ScanSearch
from fcverse.io.derivatives.stacked import StackOptions, order_columns, slice_fields
from fcverse.io.image_names import image_kind
from fcverse.io.matrices import joined_sessions
from fcverse.io.motion_units import MOTION_FORMATS
from fcverse.io.recordings import RECORDING_COLUMNS
from fcverse.io.stacks import forget_stack, read_stack
from fcverse.io.subjects import subject_and_visit
from fcverse.methods.signals.layout import is_connectivity

SCAN_COLUMNS = ("path", "matrix_path")
FILE_COLUMNS = (*SCAN_COLUMNS, *RECORDING_COLUMNS, "mask_path")
ENTITIES = {"subject": "sub", "visit": "visit", "session": "ses", "task": "task", "run": "run"}
UNNAMED = "parcels"
"""The name of the parcellation, where the pattern has no field for it."""
_SPELLINGS = {"sub": "subject", "participant_id": "subject", "ses": "session", "atlas": "parcellation"}
_TOKEN = re.compile(r"(\{\w+(?:,(?:[^{}]|\{[\d,]+\})+)?\}|\*\*/|\*)")


def _how_to_write(text: str) -> str:
    return (
        f"--pattern {text!r}: give a path below the folder that has the field {{subject}}, and no field named like a "
        'column of files, as in "{subject}/series_{session}.csv". Only a stack of FC matrices needs no {subject}.'
    )


@dataclass(frozen=True)
class FilePattern:
    """`{field}` and `*` stand for text within one name, `**/` for any folders; `{field,REGEX}` narrows a field."""

    text: str
    fields: tuple[str, ...]
    wildcard: str
    shortest: re.Pattern[str]
    longest: re.Pattern[str]
    """The same, with fields that take as much as they can. Where the two disagree, a name has two readings."""
    variable: str = ""
    """The array to take from each .mat file."""

    @classmethod
    def parse(cls, text: str, for_scans: bool = False) -> "FilePattern":
        """A pattern for the scans may find stacks, and so lack {subject}, and it may end in `.mat:NAME`."""
        with_variable = re.fullmatch(r"(.*\.mat):([\w.]+)", text) if for_scans else None
        text, variable = with_variable.groups() if with_variable else (text, "")
        fields, wildcard, regex = list[str](), "", ""
        for place, part in enumerate(_TOKEN.split(text.removeprefix("./"))):
            if place % 2 == 0:
                wildcard, regex = wildcard + glob.escape(part), regex + re.escape(part)
            elif part == "**/":
                wildcard, regex = wildcard + part, regex + "(?:.+/)?"
            else:
                wildcard += "" if wildcard.endswith("*") else "*"
                name, _, rule = part.strip("*")[1:-1].partition(",")
                name = _SPELLINGS.get(name.casefold(), name.casefold())
                group = f"(?P={name})" if name in fields else f"(?P<{name}>{rule.strip() or '[^/]+' + chr(0)})"
                regex += group if name else "[^/]*\0"
                if name and name not in fields:
                    fields.append(name)
        if not ("subject" in fields or for_scans) or Path(text).is_absolute() or set(fields) & set(FILE_COLUMNS):
            raise InputError(_how_to_write(text))
        try:
            shortest, longest = (re.compile(regex.replace("\0", lazy)) for lazy in ("?", ""))
        except re.error as error:
            raise InputError(f"--pattern {text!r}: a field is not understood ({error.msg}).") from None
        return cls(text, tuple(fields), wildcard, shortest, longest, variable)

    def matches(self, folder: Path) -> dict[Path, dict[str, str]]:
        """Each file's fields. Hidden files, such as the `._` copies that macOS leaves, are not looked at."""
        found = {}
        for name in sorted(glob.glob(self.wildcard, root_dir=folder, recursive=True)):  # noqa: PTH207
            if (match := self.shortest.fullmatch(name)) and not (folder / name).is_dir():
                one, other = match.groupdict(), (self.longest.fullmatch(name) or match).groupdict()
                if field := next((field for field in self.fields if one[field] != other[field]), None):
                    raise InputError(
                        f"--pattern {self.text!r}: in {name}, {{{field}}} could be {one[field]!r} or {other[field]!r}. "
                        f"Narrow a field, as in {{{field},[^_]+}} for text with no underscore."
                    )
                found[folder / name] = one
        return found


def find_by_pattern(
    folders: Sequence[Path], patterns: Sequence[str], motion_format: str | None, stacks: StackOptions | None = None
) -> ScanSearch:
    """A pattern that starts with a column, as `fd_path=...` does, finds the files that go with each scan."""
    stacks = stacks or StackOptions()
    by_column: dict[str, list[FilePattern]] = {}
    for given in patterns:
        column, text = match.groups() if (match := re.fullmatch(r"(\w*path)=(.*)", given)) else ("path", given)
        if column not in FILE_COLUMNS:
            raise InputError(f"--pattern: {column!r} is no column of files. {suggest(column, FILE_COLUMNS)}")
        by_column.setdefault(column, []).append(FilePattern.parse(text, for_scans=column in SCAN_COLUMNS))
    main = [column for column in SCAN_COLUMNS if column in by_column]
    if len(main) != 1:
        raise InputError("--pattern: give a pattern for the scans, or one that starts with matrix_path=, but not both.")
    if "motion_path" in by_column and motion_format not in MOTION_FORMATS:
        raise InputError(f"--motion-format must say which tool wrote the motion files: {', '.join(MOTION_FORMATS)}.")

    scan_patterns, search = by_column.pop(main[0]), ScanSearch()
    stacked = any("subject" not in pattern.fields for pattern in scan_patterns)
    if stacks.subjects and not stacked:
        raise InputError("--subjects is for a stack of matrices, whose pattern has no {subject}. Leave it out.")
    for folder in folders:
        files = {column: _matches(folder, found) for column, found in by_column.items()}
        companions = {column: _Companions(column, own) for column, own in files.items()}
        scans = _scan_files(folder, scan_patterns, {path for own in files.values() for path in own})
        if not scans:
            continue
        first = next(iter(scans))
        matrices = main == ["matrix_path"] or stacked or _is_matrix(*first)
        shared = _order_of_edges(*first, stacks) if matrices and not stacked else {}
        for (path, _), named_fields in scans.items():
            if "subject" not in named_fields:
                listed = _slices(path, named_fields, stacks, search)
            else:
                listed = [named_fields] if matrices else _sessions(path, named_fields)
            for fields in listed:
                columns: dict[str, Path | str | None] = {name: own.of(fields) for name, own in companions.items()}
                columns["motion_format"] = motion_format
                search.scans.append(_scan(path, folder, shared | fields, matrices, columns))
    forget_stack()
    return search


def _scan_files(folder: Path, patterns: list[FilePattern], others: set[Path]) -> dict[tuple[Path, str], dict[str, str]]:
    """By file and variable, the fields of what the scans' patterns find, less the `others` that go with the scans."""
    found = {}
    for pattern in patterns:
        variable = {"variable": pattern.variable} if pattern.variable else {}
        for path, fields in _matches(folder, [pattern]).items():
            if path not in others:
                found[path, pattern.variable] = fields | variable
    return found


def _order_of_edges(path: Path, variable: str, options: StackOptions) -> dict[str, str]:
    try:
        stack = read_stack(path, variable, None, sliced=False)
    except InputError:  # `check` says what is wrong with it
        return {}
    return order_columns(stack, options)


def _slices(path: Path, named: dict[str, str], options: StackOptions, search: ScanSearch) -> list[dict[str, str]]:
    why = "It was taken for a stack of FC matrices; for other files, give a pattern that has the field {subject}."
    try:
        stack = read_stack(path, named.get("variable", ""), None, sliced=True)
    except InputError as error:
        raise InputError(*(f"{problem} {why}" for problem in error.problems)) from None
    if len(stack) == 1:
        raise InputError(_how_to_write(path.name))
    shared = named | order_columns(stack, options)
    return [shared | own for own in slice_fields(stack, named, options, search)]


def _sessions(path: Path, fields: dict[str, str]) -> list[dict[str, str]]:
    """A scan for each of the sessions that CONN keeps in one file."""
    sessions = joined_sessions(path) if "Condition000" in path.name and "session" not in fields else []
    return [fields | {"session": number, "variable": number} for number in sessions] or [fields]


def _matches(folder: Path, patterns: list[FilePattern]) -> dict[Path, dict[str, str]]:
    found: dict[Path, dict[str, str]] = {}
    for pattern in patterns:
        if not (own := pattern.matches(folder)):
            raise InputError(f"--pattern {pattern.text!r}: no file in {folder} matches. {example_file(folder)}")
        found |= own
    return found


def example_file(folder: Path) -> str:
    """A sentence that shows what a pattern would have to match."""
    for wildcard in ("*/*.*", "*/*/*.*", "*/*/*/*.*", "*.*"):
        if name := next(glob.iglob(wildcard, root_dir=folder), None):  # noqa: PTH207
            return f"One of its files is {name}."
    return "It holds no files."


class _Companions:
    """The files of one column. Each goes with the scans that agree with it in all of its fields."""

    def __init__(self, column: str, files: dict[Path, dict[str, str]]) -> None:
        self._column, self._by_subject = column, dict[str, list[tuple[Path, dict[str, str]]]]()
        for path, fields in files.items():
            self._by_subject.setdefault(fields["subject"], []).append((path, fields))

    def of(self, scan: dict[str, str]) -> Path | None:
        own = self._by_subject.get(scan["subject"], [])
        paths = [path for path, fields in own if all(scan.get(name, value) == value for name, value in fields.items())]
        if len(paths) > 1:
            raise InputError(
                f"--pattern: {paths[0]} and {paths[1]} are both the {self._column} of one scan. Narrow it."
            )
        return next(iter(paths), None)


def _is_matrix(path: Path, variable: str) -> bool:
    if image_kind(path):
        return False
    if path.name.casefold().endswith((".pconn.nii", ".ptseries.nii")):
        return path.name.casefold().endswith(".pconn.nii")
    try:
        stack = read_stack(path, variable, None, sliced=False)
    except InputError:
        return False
    return len(stack) == 1 and (stack.form != "matrices" or is_connectivity(stack.held.values[0][:, : stack.parcels]))


def _scan(
    path: Path, root: Path, fields: dict[str, str], matrix: bool, columns: dict[str, Path | str | None]
) -> FoundScan:
    subject, visit = subject_and_visit(fields["subject"])
    fields = {"visit": visit} | fields | {"subject": subject}
    acquisition = tuple((entity, value) for name, entity in ENTITIES.items() if (value := fields.pop(name, "")))
    image, named = image_kind(path) is not None, parse_name(path)
    tr = fields.pop("tr", None)
    return FoundScan(
        path,
        root,
        acquisition,
        fields.get("space") or (named.version if named["space"] else ""),
        "matrix" if matrix else "image" if image else "series",
        float(tr) if tr and re.fullmatch(r"\d+(\.\d+)?", tr) else tr,
        fields.pop("denoise", ""),
        parcellation=fields.pop("parcellation", "" if image else UNNAMED),
        columns=fields | columns,
    )
