"""How subjects are matched between tables and between studies."""

import re
from collections import Counter
from collections.abc import Iterable


def bare(subject: str) -> str:
    return subject[4:] if subject[:4].casefold() == "sub-" else subject


def subject_and_visit(folder: str) -> tuple[str, str]:
    """HCP's Lifespan and disease studies give each visit a folder of its own, such as `HCA6002236_V2_MR`."""
    match = re.fullmatch(r"(.+)_V?(\d+[A-Za-z]?)_MR|(HC[AD]\d+)_V(\d+[A-Za-z]?)", folder)
    return (match[1] or match[3], match[2] or match[4]) if match else (folder, "")


def loose(label: str) -> str:
    """What is left of a subject's or session's label after a spreadsheet or a typist: no case, no padding zeros."""
    label = re.sub(r"^(sub|ses)-|\.0+$", "", label.casefold())
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", label)


def match_labels(wanted: Iterable[str], listed: Iterable[str]) -> dict[str, str]:
    """For each wanted label that has one, the listed label that means the same.

    `01` is taken for `1` only when no other label on either side could be meant, so distinct labels stay distinct.
    """
    wanted, listed = set(wanted), set(listed)
    times = Counter(map(loose, wanted)) | Counter(map(loose, listed))
    alike = {loose(label): label for label in listed if times[loose(label)] == 1}
    found = {label: label if label in listed else alike.get(loose(label)) for label in sorted(wanted)}
    return {label: other for label, other in found.items() if other is not None}
