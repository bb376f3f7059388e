"""Matches the names in a file to a parcel table, through what other tools and languages do to names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from fcverse.core.errors import InputError, some

MAX_ABSENT = 0.05
"""The share of parcels that a header may lack, as when a tool leaves out those that it found empty."""
_PLACE = r"v|var|col|column|row|unnamed:|t|tr|tp|time|frame|vol|volume"
_LABEL = r"x|x\.|(?:nz)?mean|roi|parcel|region|label|node|roisignals?"
_NUMBERED = re.compile(rf"(?:(?P<place>{_PLACE})|{_LABEL})?[_ .-]?(?P<number>[0-9]{{1,9}})(?:\.0*)?", re.IGNORECASE)
_WRAPPED = re.compile(r"^b['\"]|_hash-[a-z0-9+]+$|^x\.?(?=[0-9])")
"""Python's bytes, XCP-D's multiverse layout, and the x that R and MATLAB put before a digit."""
_SUFFIX = re.compile(r"[_. ]roi$| \([^()]*\)$")
"""Glasser's `_ROI`, and the long name or coordinates that CONN adds in brackets."""
Names = tuple[str, ...]


@dataclass(frozen=True)
class Match:
    places: list[int | None]
    """For each parcel of the table, its place among the file's names."""
    note: str


def only_counts(header: Sequence[str]) -> bool:
    """Whether a header is 0, 1, 2, ... or V1, V2, ..., as programs write for columns with no name."""
    if not (header and _NUMBERED.fullmatch(header[0].strip())):
        return False
    numbers = [int(match["number"]) if (match := _NUMBERED.fullmatch(name.strip())) else -1 for name in header]
    return numbers in (list(range(len(header))), list(range(1, len(header) + 1)))


@lru_cache(maxsize=32)
def match_names(header: Names, names: Names | None, labels: Names | None) -> Match | None:
    """Find the table's parcels, by `names` or by `labels`, in a header. None if only their order can match them.

    Raises InputError, with no path in it, for a header of another atlas.
    """
    pairs = [(_forms(header, mine), _forms(names, theirs), names) for mine, theirs in _SPELLINGS] if names else []
    numbers = _forms(header, _number)
    numbered = 2 * sum(number.isdecimal() for number in numbers) > len(numbers)
    if labels and (numbered or not set(numbers).isdisjoint(labels)):
        pairs.append((numbers, _forms(labels, _number), labels))
    if not pairs:
        return None
    given, wanted, key = max(pairs, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    if only_counts(header) and set(given) != set(wanted):
        return None
    if numbered and not labels and set(given).isdisjoint(wanted):
        raise InputError(
            f"its header holds label numbers ({some(header)}), but the parcel table has only names. "
            "Add the numbers to that table as a column `index`."
        )
    extra, absent = _outside(header, given, wanted), _outside(key, wanted, given)
    _check_fit(extra, absent, wanted)
    for where, listed in (("its header", given), ("the parcel table", wanted)):
        if twice := [name for name, count in Counter(listed).items() if count > 1 and name in wanted]:
            raise InputError(f"cannot be matched by name, as {where} repeats {some(twice)}. Rename them.")
    place = {name: index for index, name in enumerate(given)}
    notes = [
        f"passed over {len(extra)} column(s) that the parcel table lacks: {some(list(extra))}" if extra else "",
        f"has no column for {len(absent)} parcel(s), which count as missing: {some(list(absent))}" if absent else "",
    ]
    return Match([place.get(name) for name in wanted], "; ".join(filter(None, notes)))


def _check_fit(extra: dict[str, str], absent: dict[str, str], wanted: list[str]) -> None:
    """Refuse another atlas. Schaefer's coarser ones reuse the names of the finer, so spare names are suspect too."""
    stems = {name.rstrip("0123456789") for name in wanted}
    kin = [form for form in extra.values() if form != "0" and form.rstrip("0123456789") in stems]
    if kin or len(absent) > (0 if extra else MAX_ABSENT * len(wanted)):
        findings = [
            f"{len(absent)} of its {len(wanted)} parcels are not in the file ({some(list(absent))})" if absent else "",
            f"{len(extra)} columns of the file are not in it ({some(list(extra))})" if extra else "",
        ]
        raise InputError(
            f"the header does not fit the parcel table: {' and '.join(filter(None, findings))}. "
            "Use the table of the atlas that made this file, and `keep` to choose among its parcels."
        )


def _outside(names: Names, forms: list[str], others: list[str]) -> dict[str, str]:
    known = set(others)
    return {name: form for name, form in zip(names, forms, strict=True) if form not in known}


def _forms(names: Names, spell: Callable[[str], str]) -> list[str]:
    return [spell(name.strip().casefold()) for name in names]


def _number(name: str) -> str:
    """The label in `2001.0`, `X2001`, `Mean_2001` or `ROI 007`. `V1` is a place, not a label."""
    match = _NUMBERED.fullmatch(name)
    return str(int(match["number"])) if match and not match["place"] else name


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", normalize("NFKD", _WRAPPED.sub("", name))))


def _letters(name: str) -> str:
    """With no punctuation, which R turns into dots, and MATLAB into underscores or nothing."""
    return "".join(_words(name))


def _less_prefix(name: str) -> str:
    """As in CONN's `atlas.`, or the `7Networks_` that some tools leave out."""
    words = _words(name)
    return "".join(words[1:] if len(words) > 1 and not "".join(words[1:]).isdecimal() else words)


def _less_suffix(name: str) -> str:
    return _letters(_SUFFIX.sub("", name))


def _less_both(name: str) -> str:
    return _less_prefix(_SUFFIX.sub("", name))


_SPELLINGS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (str, str),
    (_letters, _letters),
    *(pair for trim in (_less_suffix, _less_prefix, _less_both) for pair in ((trim, _letters), (_letters, trim))),
]
"""How the file's names and the table's are compared. The first pair that matches most is used."""
