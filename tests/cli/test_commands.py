import pytest

from fcverse.app.cli.main import main
from fcverse.app.cli.run import split_words
from studies import simulated_study


@pytest.mark.parametrize(
    ("words", "studies"),
    [
        ("study.yaml preset:x --cores 4", ["study.yaml", "preset:x"]),
        ("--cores 4 study.yaml", ["study.yaml"]),
        ("-n study.yml", ["study.yml"]),
        ("study --profile mine.yaml --config a=b.yaml -- target.yaml", ["study"]),
        ("--cores 4", []),
    ],
)
def test_study_files_are_told_from_snakemakes_arguments(words, studies):
    assert split_words(words.split()) == (studies, [word for word in words.split() if word not in studies])


def test_check_counts_cells_and_writes_nothing(tmp_path, monkeypatch, capsys):
    grid = {"band": ["none", "classic"], "transform": ["exp", "div"], "filter": ["mst"], "weighting": ["binary"]}
    simulated_study(tmp_path, {"subjects": 3}, grid=grid)
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    assert main(["check", "study.yaml"]) == 0
    said = capsys.readouterr().out
    assert "6 scans of 3 subjects." in said
    assert "6 cells: 2 FC and 4 graph; 2 equal another." in said
    assert main(["status", "study.yaml"]) == 0
    assert "0 done, 0 running, 6 pending" in capsys.readouterr().out
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [(["check", "gone.yaml"], "gone.yaml: No such file"), (["run", "preset:jiang"], "Did you mean 'jiang2023'?")],
)
def test_a_wrong_study_is_named(words, message, capsys):
    assert main(words) == 2
    assert message in capsys.readouterr().err


def test_the_demo_has_two_levels_on_each_main_axis(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 0
    assert f"{2**4 + 2**7} cells" in capsys.readouterr().out
