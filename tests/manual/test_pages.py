import re

import pytest
import yaml

from fcverse.analyses.sections import StudyConfig
from manual.reader import ROOT

PAGES = sorted([*ROOT.glob("*.md"), ROOT / "config" / "README.md", *(ROOT / "docs").rglob("*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {to for to, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}


def test_the_examples_and_presets_have_valid_keys():
    texts = [text for page in PAGES for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    texts += [path.read_text() for path in (ROOT / "config").rglob("*.yaml")]
    assert len(texts) >= 20
    for text in texts:
        content = {"name": "mylab"} | yaml.safe_load(text)
        content.get("confound", {}).setdefault("table", "from the user's own file")
        StudyConfig.model_validate(content)
