import re

import pandas as pd
import pytest

import fcverse
from manual.reader import BLOCK, GUIDE, PAGES, PICTURE, STAND_INS, Reader

NUMBER = r"-?\d+(?:\.\d+)?"


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("tutorial"))


@pytest.fixture(scope="module")
def followed(reader):
    """For each page, its text with today's output, and the study's tables as that page left them."""
    pages = {}
    for page in PAGES:
        text = reader.follow(page.read_text())
        study = fcverse.open_study(reader.folder / "results" / "mylab")
        pages[page.stem] = text, {name: study.table(name) for name in study.tables}
    return pages


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_runs_and_quotes_what_it_prints(page, followed, reader):
    quoted, printed = page.read_text(), followed[page.stem][0]
    assert re.sub(NUMBER, "0", quoted).split() == re.sub(NUMBER, "0", printed).split(), "run `make docs`"
    for old, new in zip(re.findall(NUMBER, quoted), re.findall(NUMBER, printed), strict=True):
        last_digit = 10.0 ** -len(old.partition(".")[2])  # which another processor may round the other way
        assert float(new) == pytest.approx(float(old), rel=0.02, abs=1.01 * last_digit), "run `make docs`"
    assert [name for name in PICTURE.findall(quoted) if not (reader.folder / name).is_file()] == []


def test_no_page_or_block_is_passed_over(followed, reader):
    assert set(GUIDE.glob("*.md")) <= set(PAGES)
    for page in PAGES:
        assert not re.search(r"```|~~~|\n\n {4}", BLOCK.sub("a block", page.read_text())), page
    assert reader.stood_in == set(STAND_INS)


@pytest.mark.parametrize("block", ["```r\nplot(1)\n```", "```yaml\nname: x\n```", "```sh\ntrue\nfalse\n```"])
def test_a_block_that_fails_or_cannot_be_run_is_noticed(tmp_path, block):
    with pytest.raises(AssertionError):
        Reader(tmp_path).follow(block)


def test_motion_flatters_the_series_that_were_not_denoised(followed):
    verdict = followed["first_study"][1]["verdict"].query("band == 'none' and estimator == 'pearson'")
    scores = verdict.pivot_table("score", "denoise", "criterion")
    assert scores.icc.idxmax() == scores.qcfc.idxmax() == scores.icc_adjusted.idxmin() == "none"


def test_the_planted_trait_is_found_and_the_empty_group_is_not(followed):
    findings = followed["finding"][1]["hypothesis_joint"].query("metric == 'all'").set_index("hypothesis")
    assert findings.p_joint_fwe["trait"] < 0.05 < findings.p_joint_fwe["group"]


def test_an_estimator_of_ten_lines_is_ranked_among_the_others(followed, reader):
    assert len((reader.folder / "my_methods.py").read_text().splitlines()) <= 10
    ranked = followed["own_method"][1]["verdict"].query("criterion == 'icc_adjusted' and metric == 'edges'")
    counts = pd.crosstab(ranked.estimator, ranked["rank"].notna())[True]
    assert counts.to_dict() == dict.fromkeys(("pearson", "ledoit_wolf", "winsorised"), 6)
    assert ranked.score.is_unique
