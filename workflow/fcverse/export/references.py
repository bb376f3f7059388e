"""Finds the works that a text cites, as `Finn et al., 2015` or `Finn et al. (2015)`, in references.bib."""

import re
from functools import cache
from pathlib import Path
from unicodedata import normalize

_MENTION = re.compile(r"((?:De Vico )?[A-Z][\w-]+)(?: et al\.| (?:and|&) [A-Z][\w-]+)?,? \(?((?:19|20)\d\d)\b")


@cache
def entries() -> dict[str, str]:
    """By key: the first author's surname in plain lower-case letters, and the year."""
    found = (Path(__file__).parent / "references.bib").read_text("utf-8").strip().split("\n\n")
    return {re.split("[{,]", entry)[1]: entry for entry in found}


def mentioned(text: str) -> list[str]:
    """The keys of what the text cites, whether or not there is such an entry."""
    found = _MENTION.findall(text)
    return sorted({re.sub("[^a-z]", "", normalize("NFD", name.lower())) + year for name, year in found})


def as_bibtex(text: str) -> str:
    return "\n".join(entries()[key] + "\n" for key in mentioned(text) if key in entries())


def as_list(text: str) -> str:
    lines = []
    for entry in (entries()[key] for key in mentioned(text) if key in entries()):
        fields = {name: re.sub("[{}]", "", value) for name, value in re.findall(r"(\w+) = \{(.*)\},", entry)}
        authors = fields["author"].replace(" and others", "; et al.").replace(" and ", "; ")
        where = " ".join(filter(None, [fields.get("journal", fields.get("publisher")), fields.get("volume")]))
        pages = f", {fields['pages'].replace('--', '-')}" if "pages" in fields else ""
        lines.append(f"- {authors} ({fields['year']}). {fields['title']}. {where}{pages}.\n")
    return "".join(lines)
