"""`init` writes the scan table for one file of all subjects' matrices, and `check` accepts it."""

import numpy as np
import pandas as pd
import pytest

from fcverse.app.cli.main import main
from fcverse.core.errors import InputError
from fcverse.io.derivatives.init import init_study
from plain.derivatives import start
from plain.matlab import save_mat

R = np.array([np.corrcoef(one) for one in np.random.default_rng(0).normal(size=(8, 7, 50))])
EDGES = R[:, *np.triu_indices(7, 1)]
IDS = ["010", "002", "b", "a"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "lab").mkdir()
    save_mat(folder / "matrices.mat", Mat=R[:4].T)
    return folder


def started(folder, pattern, **options):
    summary, scans, study = start([folder], folder.parent / "out", pattern=[pattern], matrix_scale="r", **options)
    assert main(["check", "out/study.yaml"]) == 0
    return summary, scans, study


def test_slices_are_numbered_until_a_list_names_them(folder):
    (folder / "labels.txt").write_text("\n".join("abcdefg"))
    summary, scans, study = started(folder, "matrices.mat")
    assert scans[["subject", "slice"]].to_numpy().tolist() == [[f"slice00{n}", str(n)] for n in range(1, 5)]
    assert "give --subjects a list" in summary and study["parcellations"]["parcels"]["parcels"].endswith("labels.txt")


@pytest.mark.parametrize("text", ["\n".join(IDS), "subject\n" + "\n".join(IDS), ",".join(IDS)])
def test_a_list_names_the_slices_in_order(folder, text):
    (folder / "order.txt").write_text(text)
    _, scans, _ = started(folder, "matrices.mat", subjects=folder / "order.txt")
    assert dict(zip(scans.subject, scans.slice, strict=True)) == dict(zip(IDS, "1234", strict=True))


def test_a_table_gives_sessions_and_motion_too(folder):
    (folder / "order.csv").write_text("participant_id,session,mean_fd\na,1,0.1\nb,1,0.2\na,2,0.3\nb,2,0.4\n")
    _, scans, study = started(folder, "matrices.mat", subjects=folder / "order.csv")
    assert scans[["subject", "session", "slice", "mean_fd"]].to_numpy().tolist()[1] == ["a", "2", "3", "0.3"]
    assert study["motion"] == "mean_fd"


def test_a_stack_for_each_session_with_its_own_subjects_and_an_empty_slice(folder):
    pd.DataFrame(EDGES[:4], IDS).to_csv(folder / "ses1.csv")
    pd.DataFrame(EDGES[4:] * [[1], [0], [1], [1]], IDS[::-1]).to_csv(folder / "ses2.csv")
    summary, scans, _ = started(folder, "ses{session}.csv", edge_order="rows")
    assert scans.query("subject == 'a'").slice.tolist() == ["4", "1"] and len(scans) == 7
    assert "Passed over 1 empty slice(s) of ses2.csv" in summary


def test_stacks_of_two_groups_are_different_people(folder):
    save_mat(folder / "patients_fc.mat", pre=R[:4].T, post=R[:4].T)
    save_mat(folder / "controls_fc.mat", pre=R[4:].T, post=R[4:].T)
    _, scans, _ = started(folder, "{group}_fc.mat:post")
    assert scans.subject.nunique() == 8 and set(scans.variable) == {"post"}


@pytest.mark.parametrize("subject_first", [True, False])
def test_a_table_of_edges_names_its_subjects_and_sessions(folder, subject_first):
    people = pd.DataFrame({"subject": ["001", "002", "003", "004"] * 2, "session": [1] * 4 + [2] * 4})
    parts = [people, pd.DataFrame(EDGES).add_prefix("edge")]
    pd.concat(parts if subject_first else parts[::-1], axis=1).to_csv(folder / "edges.csv", index=False)
    _, scans, _ = started(folder, "edges.csv", edge_order="rows")
    assert scans.query("subject == '002'")[["session", "slice"]].to_numpy().tolist() == [["1", "2"], ["2", "6"]]


def test_a_row_of_means_is_no_subject(folder):
    pd.DataFrame(np.vstack([EDGES[:4], EDGES[:4].mean(axis=0)]), [*IDS, "Mean"]).to_csv(folder / "edges.csv")
    summary, scans, _ = started(folder, "edges.csv", edge_order="rows")
    assert set(scans.subject) == set(IDS) and "Passed over 'Mean'" in summary


def test_a_further_column_does_not_turn_subjects_into_edges(folder):
    np.savetxt(folder / "edges.txt", np.column_stack([EDGES[:6], EDGES[:6, 0]]))
    with pytest.raises(InputError, match="6 rows x 22 columns"):
        started(folder, "edges.txt", edge_order="rows")


def test_one_list_of_subjects_serves_several_stacks_in_a_file(folder):
    save_mat(folder / "two.mat", controls=R[:5].T, patients=R[5:].T)
    options = {"pattern": ["two.mat:controls", "two.mat:patients"], "matrix_scale": "r"}
    with pytest.raises(InputError, match="with a `variable`"):
        init_study([folder], folder / "out", **options)
    listed = pd.DataFrame({"subject": list("abcdefgh"), "variable": ["controls"] * 5 + ["patients"] * 3})
    listed.to_csv(folder / "order.csv", index=False)
    _, scans, _ = start([folder], folder / "out", subjects=folder / "order.csv", **options)
    assert scans[["subject", "variable", "slice"]].to_numpy().tolist()[4:6] == [
        ["e", "controls", "5"],
        ["f", "patients", "1"],
    ]


def test_a_row_of_edges_in_a_file_for_each_subject(folder):
    for subject, edges in zip(IDS, EDGES, strict=False):
        np.savetxt(folder / f"s{subject}.txt", edges[None])
    _, scans, _ = started(folder, "s{subject}.txt", edge_order="columns")
    assert set(scans.edge_order) == {"columns"} and "slice" not in scans


@pytest.mark.parametrize(
    ("pattern", "subjects", "cause"),
    [
        ("matrices.mat", "a\nb\nc", "lists 3 scans, but .* holds 4"),
        ("edges.npy", "", "Say it with --edge-order"),
        ("two.mat", "", "as two.mat:NAME"),
        ("{subject}.mat", "a\nb", "--subjects is for a stack"),
    ],
)
def test_what_a_stack_does_not_show_is_asked(folder, pattern, subjects, cause):
    np.save(folder / "edges.npy", EDGES)
    save_mat(folder / "two.mat", pre=R.T, post=R.T)
    (listed := folder / "order.txt").write_text(subjects)
    with pytest.raises(InputError, match=cause):
        init_study([folder], folder / "out", pattern=[pattern], matrix_scale="r", subjects=listed if subjects else None)
