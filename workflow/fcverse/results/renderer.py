"""Runs the chart renderer in a process of its own.

Its JavaScript engine reserves over 64 GB of address space. Under `ulimit -v`, which login nodes often set, it kills
the process that calls it, and no exception can be caught.
"""

import json
import resource
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fcverse.core.atomic import write_bytes

Charts = Sequence[tuple[Mapping[str, Any], Sequence[Path]]]
"""Each chart as Vega-Lite, with its files. Their suffixes are .svg, .pdf or .png."""


class NoRenderer(Exception):
    """The message says why, as a clause."""


def draw(charts: Charts, vega_lite: str) -> None:
    """Each chart is laid out once, and may load nothing."""
    if charts:
        _ask({"version": vega_lite, "charts": [(spec, list(map(str, paths))) for spec, paths in charts]})


def javascript(vega_lite: str) -> bytes:
    """Vega and Vega-Lite as one script."""
    return _ask({"version": vega_lite})


def _ask(request: dict[str, Any]) -> bytes:
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True)
    if done.returncode == 0:
        return done.stdout
    if done.returncode < 0 and resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        raise NoRenderer("the chart renderer cannot start under this machine's limit on address space (`ulimit -v`)")
    said = done.stderr.decode(errors="replace").strip().splitlines()
    cause = said[-1][:300] if said and done.returncode > 0 else f"it ended with code {done.returncode}"
    raise NoRenderer(f"the chart renderer failed ({cause})")


def _serve(request: dict[str, Any]) -> None:
    import vl_convert

    if "charts" not in request:
        script = vl_convert.javascript_bundle(vl_version=request["version"])  # type: ignore[call-arg]
        sys.stdout.buffer.write(script.encode())
    for spec, names in request.get("charts", ()):
        svg = vl_convert.vegalite_to_svg(spec, vl_version=request["version"], allowed_base_urls=[])
        for path in map(Path, names):
            if path.suffix == ".pdf":
                write_bytes(path, vl_convert.svg_to_pdf(svg))
            elif path.suffix == ".png":
                write_bytes(path, vl_convert.svg_to_png(svg, scale=2.5))
            else:
                write_bytes(path, svg.encode())


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash leaves no core file in the user's folder
    _serve(json.load(sys.stdin))
