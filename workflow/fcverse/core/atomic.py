"""Writes a file so that readers see the old one or the whole new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, which takes its place if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def remove_drafts(path: Path) -> None:
    """Clear what killed writers of `path` left behind. Only for a caller who is its one writer."""
    for draft in path.parent.glob(f".{escape(path.name)}.*.draft"):
        draft.unlink(missing_ok=True)
