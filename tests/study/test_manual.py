import ast
import re
from collections import Counter

import yaml

from fcverse.analyses.sections import Analysis, StudyConfig
from fcverse.app.manual import with_reference
from fcverse.core.folders import WORKFLOW
from fcverse.core.registry import model_in
from fcverse.core.source import PACKAGE
from fcverse.methods.signals.censoring import THRESHOLDS
from fcverse.methods.signals.motion import MEASURES
from fcverse.study.axes import DECLARED
from fcverse.study.levels import Axis

PAGE = (WORKFLOW / "config" / "README.md").read_text()


def test_the_reference_is_current():
    assert with_reference(PAGE) == PAGE, "run `make docs`"


def unread(model, used, seen):
    """The options of a model, and of those in it, that no code reads as an attribute, a key or a keyword argument."""
    seen.add(model)
    for name, field in model.model_fields.items():
        if name not in used and not any(isinstance(one, Analysis | Axis) for one in field.metadata):
            yield f"{model.__name__}.{name}"
        if (inner := model_in(field.annotation)) and inner not in seen:
            yield from unread(inner, used, seen)


def test_every_option_is_read_somewhere():
    used = {"format", *THRESHOLDS, *(f"max_{measure}" for measure in MEASURES)}  # a version; and those read in loops
    for file in [*PACKAGE.rglob("*.py"), *(WORKFLOW / "workflow" / "scripts").glob("*.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                used.add(node.attr)
            elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
                used.add(node.slice.value)
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get" and node.args:
                used.add(getattr(node.args[0], "value", None))
            elif isinstance(node, ast.arg):
                used.add(node.arg)
    levels = [entry.options for axis in DECLARED.values() if axis.registry for entry in axis.registry.entries.values()]
    seen = set()
    assert [name for model in (StudyConfig, *levels) for name in unread(model, used, seen)] == []

    class Invented(StudyConfig):
        scrubbing: bool = False
        max_motion: float = 1

    assert list(unread(Invented, used, seen)) == ["Invented.scrubbing", "Invented.max_motion"]


def test_the_conda_environment_has_the_pinned_versions():
    pins = (WORKFLOW / "envs" / "pins.txt").read_text().lower().splitlines()
    wanted = yaml.safe_load((WORKFLOW / "envs" / "fcverse.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(wanted) <= set(pins)


def test_no_two_classes_have_one_name():
    names = Counter(
        name for file in PACKAGE.rglob("*.py") for name in re.findall(r"^class ([A-Z]\w*)", file.read_text(), re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []
