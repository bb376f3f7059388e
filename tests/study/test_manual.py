import re

import yaml

from fcverse.analyses.sections import StudyConfig
from fcverse.app.manual import MARKER, with_reference
from fcverse.core.folders import WORKFLOW
from fcverse.core.source import PACKAGE

PAGE = (WORKFLOW / "config" / "README.md").read_text()


def test_the_reference_is_current():
    assert with_reference(PAGE) == PAGE, "run `make docs`"


def test_every_option_is_read_somewhere():
    files = [*PACKAGE.rglob("*.py"), *(WORKFLOW / "workflow" / "scripts").glob("*.py")]
    code = "".join(file.read_text() for file in files if file.name not in ("config.py", "options.py", "registry.py"))
    options = re.findall(r"^\| `(\w+)` \|[^|\n]*\|[^|\n]*\|", PAGE.partition(MARKER)[2], re.M)
    assert len(options) > 80
    assert [
        option for option in options if not re.search(rf"\b{option.removeprefix('max_')}\b|\b{option}\b", code)
    ] == []


def test_the_examples_and_presets_have_valid_keys():
    pages = [PAGE, (WORKFLOW / "README.md").read_text()]
    texts = [text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page, re.S)]
    texts += [path.read_text() for path in (WORKFLOW / "config").rglob("*.yaml")]
    assert len(texts) >= 8
    for text in texts:
        content = yaml.safe_load(text)
        content.get("confound", {}).setdefault("table", "from the user's own file")
        StudyConfig.model_validate(content)


def test_the_conda_environment_has_the_pinned_versions():
    pins = (WORKFLOW / "envs" / "pins.txt").read_text().lower().splitlines()
    wanted = yaml.safe_load((WORKFLOW / "envs" / "fcverse.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(wanted) <= set(pins)


def test_links_between_pages_lead_somewhere():
    pages = [WORKFLOW / "README.md", WORKFLOW / "config" / "README.md", *(WORKFLOW / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
