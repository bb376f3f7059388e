"""Collects everything that is wrong with a study, so that the user hears it all at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from fcverse.core.errors import InputError

SHOWN = 60


class Problems:
    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, *problems: str) -> None:
        self._found.update(dict.fromkeys(problems))

    @contextmanager
    def caught(self, prefix: str = "") -> Iterator[None]:
        """Note an InputError in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.add(*(prefix + problem for problem in error.problems))

    def raise_any(self) -> None:
        if self._found:
            raise InputError(*self._found)


def listing(error: InputError) -> str:
    """The problems as the terminal shows them."""
    count = len(error.problems)
    lines = [f"  - {problem}" for problem in error.problems[:SHOWN]]
    if count > SHOWN:
        lines.append(f"  ... and {count - SHOWN} more.")
    return "\n".join([f"fcverse found {count} problem{'s' * (count != 1)}:", *lines])
