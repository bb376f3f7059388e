"""The pins and ranges agree with what the installed packages ask for, on each platform. It needs no network."""

import tomllib
from importlib.metadata import distributions

import pytest
import vl_convert
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fcverse.core.folders import WORKFLOW
from fcverse.results.figures.figure import VEGA_LITE

DECLARED = list(map(Requirement, tomllib.loads((WORKFLOW / "pyproject.toml").read_text())["project"]["dependencies"]))
INSTALLED = {canonicalize_name(one.name): one for one in distributions()}


def applies(requirement, platform, extras=()):
    marker = requirement.marker
    return marker is None or any(marker.evaluate(platform | {"extra": extra}) for extra in ("", *extras))


@pytest.mark.parametrize(("system", "machine"), [("linux", "x86_64"), ("darwin", "arm64"), ("darwin", "x86_64")])
def test_the_pins_satisfy_every_package(system, machine):
    platform = {"sys_platform": system, "platform_system": system.title(), "platform_machine": machine}
    lines = (WORKFLOW / "envs/pins.txt").read_text().splitlines()
    pinned = [Requirement(line) for line in lines if not line.startswith("#")]
    pins = {canonicalize_name(one.name): str(one.specifier)[2:] for one in pinned if applies(one, platform)}
    waiting, seen = [("fcverse", one) for one in DECLARED if applies(one, platform)], set()
    while waiting:
        asker, wanted = waiting.pop()
        if (name := canonicalize_name(wanted.name)) not in pins:
            continue
        assert wanted.specifier.contains(pins[name], prereleases=True), f"{asker} needs {wanted}"
        if name not in seen and name in INSTALLED and INSTALLED[name].version == pins[name]:
            needs = map(Requirement, INSTALLED[name].requires or ())
            waiting += [(name, one) for one in needs if applies(one, platform, wanted.extras)]
        seen.add(name)
    assert len(seen) > 40


def test_altair_chooses_a_renderer_that_knows_its_vega_lite():
    assert [one.extras for one in DECLARED if one.name == "altair"] == [{"save"}]
    assert VEGA_LITE.removeprefix("v") in vl_convert.get_vegalite_versions()
