"""The two ways in which work stops without being a crash."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

INTERRUPTED_CODE = 130
"""The exit code after Ctrl-C, as shells give it."""


class InputError(ValueError):
    """Something the user supplied is wrong. Each problem names the file, the place and the fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Infeasible(ValueError):
    """The input is sound, but this scan, cell or score cannot be meaningful. The message is the reason."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    by_case = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_case, n=1):
        return f"Did you mean {by_case[nearest[0]]!r}?"
    if not by_case:
        return "There are none to choose from."
    return f"Choose from: {', '.join(list(by_case.values())[:30])}{', ...' if len(by_case) > 30 else ''}."


def some(names: Sequence[str]) -> str:
    """The first few names, quoted."""
    return ", ".join(f"{name!r:.60}" for name in names[:4]) + (", ..." if len(names) > 4 else "")
