"""The jobs of a study, each keyed by everything that its result depends on."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fcverse.core.folders import script_file
from fcverse.core.source import code_hash, function_hash, package_digest
from fcverse.engine.contents import Contents
from fcverse.engine.functions import Functions
from fcverse.engine.jobs import Job, Origin, Size, Spec, Stage, canonical, digest, slug
from fcverse.engine.specs import Encoder


class _Planned(NamedTuple):
    spec: Any
    name: str
    origin: Origin


class JobGraph:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.jobs: dict[str, Job] = {}
        """By name; each comes after the jobs that it needs."""
        self.contents = Contents(root)
        self.functions = Functions(root)
        self.encoder = Encoder(self.contents, self.functions)
        self._by_key: dict[str, Job] = {}
        self._planned: dict[tuple[str, int], _Planned] = {}
        self._specs: dict[str, tuple[Any, dict[str, Any]]] = {}

    def add(
        self,
        stage: Stage[Spec],
        levels: Iterable[str],
        spec: Spec,
        needs: Mapping[str, Job] | None = None,
        *,
        size: Size | None = None,
        unkeyed: Mapping[str, Job] | None = None,
        borrows: Mapping[str, Job] | None = None,
    ) -> Job:
        """A job of workflow/scripts/<stage>.py, or the earlier job that would compute the very same.

        Its size is that of its largest need unless given. `unkeyed` are further needs, which the spec accounts for.
        """
        planned, needs = self._plan_spec(stage, spec), needs or {}
        origin = Origin(*planned.origin[:3], digest({role: job.key for role, job in needs.items()}))
        key = digest([stage.name, origin])
        if key not in self._by_key:
            name, needs = "/".join([stage.name, *map(slug, levels)]), {**needs, **(unkeyed or {})}
            if name in self.jobs:
                raise ValueError(f"two different jobs are named {name}")
            size = Size(*(size or max((job.size for job in needs.values()), default=Size()))[:3], len(needs))
            roles = {role: job.name for role, job in needs.items()}
            lenders = {role: job.name for role, job in (borrows or {}).items()}
            job = Job(name, key, origin, planned.name, roles, size, stage.cost(spec, size), stage.gathers, lenders)
            self.jobs[name] = self._by_key[key] = job
        return self._by_key[key]

    def need(self, job: Job, role: str) -> Job:
        return self.jobs[job.needs[role]]

    def spec(self, job: Job, kind: type[Spec]) -> Spec:
        spec = self._specs[job.spec][0]
        assert isinstance(spec, kind)
        return spec

    def entries(self) -> Iterator[tuple[str, str]]:
        """All that the jobs must know, as JSON by name."""
        yield "code", canonical({"package": package_digest(), **self.functions.entry()})
        yield from self.encoder.shared.items()
        yield from ((name, canonical(entry)) for name, (_, entry) in self._specs.items())
        yield from ((name, canonical(vars(job))) for name, job in self.jobs.items())

    def _plan_spec(self, stage: Stage[Spec], spec: Spec) -> _Planned:
        if (stage.name, id(spec)) not in self._planned:
            found, contents = self.encoder.spec(spec), self.contents
            script = code_hash(script_file(stage.name))
            code = digest([script, list(map(self.functions.key, found.functions))])
            origin = Origin(code, found.options, digest(list(map(contents.key, found.files))))
            files = {
                str(path): [contents.keys[path], contents.stats[path]] for path in found.files if path in contents.keys
            }
            name = f"spec:{digest([stage.name, found.value])}"
            functions = {function: function_hash(function) for function in found.functions}
            self._specs[name] = spec, {"value": found.value, "files": files, "script": script, "functions": functions}
            self._planned[stage.name, id(spec)] = _Planned(spec, name, origin)
        return self._planned[stage.name, id(spec)]
