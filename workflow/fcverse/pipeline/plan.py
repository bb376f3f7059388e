"""The jobs of a study, each keyed by everything that its result depends on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fcverse.core.folders import script_file
from fcverse.core.source import code_hash, module_file
from fcverse.engine.plans import SHARED, Job, Size, digest
from fcverse.study.axes import AXES

SAMPLED_BYTES = 16_384

Place = dict[str, str]
"""Levels by axis, for the leading axes or all of them."""


@dataclass(frozen=True)
class Cell:
    """One combination of levels. An FC cell has `metric` = `edges` and no transform, filter or weighting."""

    place: Place
    job: Job
    """The job that scores it."""
    same_as: str
    """The id of the earlier cell that it equals by construction, if any."""

    @property
    def id(self) -> str:
        return "/".join(self.place[axis] for axis in AXES if axis in self.place)


@dataclass
class Plan:
    root: Path
    jobs: dict[str, Job] = field(default_factory=dict)
    """By name; each comes after the jobs that it needs."""
    cells: list[Cell] = field(default_factory=list)
    tabulated: list[tuple[Place, Job]] = field(default_factory=list)
    """The jobs whose rows go into the study's tables, each with the levels to put before those rows."""
    notices: list[str] = field(default_factory=list)
    """What the user should hear, though it stops nothing."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Of each of the user's files."""
    batches: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each image, the batch that each of its atlases belongs to."""
    _shared: dict[str, Any] = field(default_factory=dict)
    _by_key: dict[str, Job] = field(default_factory=dict)

    def add(
        self,
        stage: str,
        levels: Sequence[str],
        spec: Mapping[str, Any],
        needs: Mapping[str, Job] | None = None,
        *,
        functions: Sequence[str] = (),
        files: Sequence[str] = (),
        hints: Mapping[str, Any] | None = None,
        size: Size | None = None,
        gathers: bool = False,
        keyed_by_needs: bool = True,
    ) -> Job:
        """A job of workflow/scripts/<stage>.py, or the earlier job that would compute the very same.

        `functions` are those that it loads by name, and `files` the user's files that it reads; a change to any
        of them changes its key. Its size is that of its largest need unless given.
        """
        needs = needs or {}
        code = code_hash(script_file(stage), *(module_file(function) for function in functions if function))
        origins = {role: job.key for role, job in needs.items() if keyed_by_needs}
        key = digest([stage, spec, code, origins, list(map(self.fingerprint, files))])
        if key not in self._by_key:
            name = "/".join([stage, *map(slug, levels)])
            if name in self.jobs:
                raise ValueError(f"two different jobs are named {name}")
            size = size or max((job.size for job in needs.values()), default=Size())
            roles = {role: job.name for role, job in needs.items()}
            job = Job(name, key, dict(spec), roles, dict(hints or {}), size, gathers)
            self.jobs[name] = self._by_key[key] = job
        return self._by_key[key]

    def share(self, value: Any) -> dict[str, str]:
        """A stand-in for a large value in a spec. The plan stores the value once, and a script gets it back."""
        name = SHARED + digest(value)
        self._shared[name] = value
        return {SHARED: name}

    def shared(self, stand_in: Mapping[str, str]) -> Any:
        return self._shared[stand_in[SHARED]]

    def fingerprint(self, path: str) -> str:
        if path not in self.fingerprints:
            self.fingerprints[path] = fingerprint(Path(path))
        return self.fingerprints[path]

    def need(self, job: Job, role: str) -> Job:
        return self.jobs[job.needs[role]]

    def entries(self) -> Iterator[tuple[str, Any]]:
        yield from self._shared.items()
        yield from ((name, vars(job)) for name, job in self.jobs.items())


def slug(level: str) -> str:
    """A level as one harmless part of a path: all but letters, digits, `_`, `-` and inner dots become +XX."""
    quoted = quote(level, safe="").replace("~", "%7E")
    return ("%2E" + quoted[1:] if quoted.startswith(".") else quoted).replace("%", "+")


def fingerprint(path: Path) -> str:
    """A digest of a file's size, modification time and two ends, which costs the same for a file of any size."""
    found = path.stat()
    with path.open("rb") as file:
        head = file.read(SAMPLED_BYTES)
        file.seek(max(found.st_size - SAMPLED_BYTES, len(head)))
        return sha256(f"{found.st_size} {found.st_mtime_ns}".encode() + head + file.read()).hexdigest()[:20]
