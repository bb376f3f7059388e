"""One file for all subjects' matrices, or a row of edges for each."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

import fcverse
from fcverse.app.cli.main import main
from fcverse.core.errors import InputError
from fcverse.io import stacks
from fcverse.io.fc_matrices import Storage, read_fc
from fcverse.io.series import SeriesFormat
from plain.matlab import save_mat
from studies import QUICK, Study


def correlations(scans, parcels, seed=0):
    return np.array([np.corrcoef(one) for one in np.random.default_rng(seed).normal(size=(scans, parcels, 50))])


def by_rows(matrices):
    return np.array([squareform(matrix, checks=False) for matrix in matrices])


def by_columns(matrices, diagonal=None):
    """As MATLAB's `A(triu(true(n), 1))` gives them or, with a diagonal, as nilearn's `sym_matrix_to_vec` does."""
    size = matrices.shape[1]
    filled = np.where(np.eye(size), diagonal or 0, matrices)
    return np.array([[one[i, j] for j in range(size) for i in range(j + bool(diagonal))] for one in filled])


def table(values, **options):
    frame = pd.DataFrame(values, [f"sub-{number}" for number in range(len(values))]).add_prefix("edge")
    return lambda path: frame.to_csv(path, **options)


FORMS = {
    "first.npy": (None, lambda r: lambda path: np.save(path, r)),
    "last.npy": (None, lambda r: lambda path: np.save(path, r.T)),
    "nbs.mat": (None, lambda r: lambda path: save_mat(path, Mat=r.T, design=np.ones((len(r), 2)))),
    "modern.mat": (None, lambda r: lambda path: save_mat(path, 7.3, Mat=r.T)),
    "fslnets.txt": (None, lambda r: lambda path: np.savetxt(path, r.reshape(len(r), -1))),
    "numpy.npy": ("rows", lambda r: lambda path: np.save(path, by_rows(r))),
    "edges.mat": ("columns", lambda r: lambda path: save_mat(path, edges=by_columns(r))),
    "nilearn.npy": ("columns", lambda r: lambda path: np.save(path, by_columns(r, 0.5**0.5))),
    "named.csv": ("rows", lambda r: table(by_rows(r), index_label="subject")),
    "eid.txt": ("columns", lambda r: lambda path: np.savetxt(path, np.c_[1000 + np.arange(len(r)), by_columns(r)])),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(("scans", "parcels"), [(4, 6), (6, 6), (5, 6), (3, 9)])
@pytest.mark.parametrize("has_table", [True, False])
def test_each_slice_is_its_scans_matrix(tmp_path, name, scans, parcels, has_table):
    """Six scans of six parcels are a cube, and 36 values are a triangle of 9 parcels or a whole matrix of 6."""
    r, (order, writer) = correlations(scans, parcels), FORMS[name]
    writer(r)(tmp_path / name)
    for number, expected in enumerate(r, start=1):
        read = read_fc(tmp_path / name, SeriesFormat(parcels if has_table else None), "r", "", Storage(number, order))
        np.testing.assert_allclose(read.values, expected)


R = correlations(4, 6)


@pytest.mark.parametrize("shape", [(15,), (1, 15), (15, 1)])
def test_a_file_of_one_scans_edges_needs_no_slice(tmp_path, shape):
    edges = by_rows(R)[0].reshape(shape)
    np.save(tmp_path / "a.npy", edges)
    np.savetxt(tmp_path / "a.txt", edges)
    save_mat(tmp_path / "a.mat", edges=edges, tr=2, names=list("fedcba"))
    for name, expected in (("a.npy", R[0]), ("a.txt", R[0]), ("a.mat", R[0, ::-1, ::-1])):
        read = read_fc(tmp_path / name, SeriesFormat(6, list("abcdef")), "r", storage=Storage(edge_order="rows"))
        np.testing.assert_allclose(read.values, expected)


def test_edges_may_run_down_the_columns(tmp_path):
    np.save(tmp_path / "a.npy", by_rows(R).T)
    np.testing.assert_allclose(read_fc(tmp_path / "a.npy", SeriesFormat(), "r", "", Storage(3, "rows")).values, R[2])


@pytest.mark.parametrize(
    ("values", "storage", "message"),
    [
        (R, Storage(), "is a stack of 4 matrices of 6 parcels"),
        (R, Storage(5), "there is no slice 5, as it holds 4"),
        (R[0], Storage(2), "there is no slice 2, as it holds 1"),
        (R * [[[1]], [[0]], [[1]], [[1]]], Storage(2), "slice 2: every edge is 0 or missing"),
        (R[None], Storage(1), r"shape \(1, 4, 6, 6\)"),
        (np.ones((4, 30, 6)), Storage(1), "A stack is parcels x parcels x scans"),
        (by_rows(R), Storage(1), "Give `edge_order`"),
        (by_rows(R)[:3].T, Storage(1, "rows"), "either could be a scan's edges"),
        (by_rows(R)[:, 1:], Storage(1, "rows"), "a row of edges has n.n-1./2"),
        (by_columns(R, 1), Storage(1, "rows"), "the diagonal of its 6 parcels is not constant"),
    ],
)
def test_a_doubtful_stack_is_refused(tmp_path, values, storage, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=message):
        read_fc(tmp_path / "a.npy", SeriesFormat(), "r", storage=storage)


@pytest.mark.parametrize("name", ["{0}_1-{1}_1", "{1}_1__{0}_1"])
def test_a_header_of_edges_names_the_parcels_and_checks_the_order(tmp_path, name):
    header = [name.format(*pair) for pair in combinations("fedcba", 2)]
    pd.DataFrame(by_rows(R), columns=header).to_csv(tmp_path / "a.csv", index=False)
    form = SeriesFormat(6, [f"{letter}_1" for letter in "abcdef"])
    np.testing.assert_allclose(read_fc(tmp_path / "a.csv", form, "r", "", Storage(2, "rows")).values, R[1, ::-1, ::-1])
    with pytest.raises(InputError, match="do not run by columns"):
        read_fc(tmp_path / "a.csv", form, "r", "", Storage(2, "columns"))


def test_a_slice_that_the_file_gives_to_another_subject_is_refused(tmp_path):
    table(by_rows(R))(tmp_path / "a.csv")
    save_mat(tmp_path / "a.mat", edges=by_rows(R), subjects=["0", "1", "2", "3"])
    for name in ("a.csv", "a.mat"):
        with pytest.raises(InputError, match="lists subject '02' at slice 3, and the scan table at slice 2"):
            read_fc(tmp_path / name, SeriesFormat(), "r", storage=Storage(2, "rows", subject="02"))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A stack of z statistics for each of two sessions, with the subjects in reverse."""
    monkeypatch.chdir(tmp_path)
    scans = pd.DataFrame({"subject": np.repeat(list("abcdefgh"), 2), "session": [1, 2] * 8})
    scans = scans.assign(matrix_path=["1.mat", "2.mat"] * 8, slice=np.repeat(range(8, 0, -1), 2))
    for session in (1, 2):
        save_mat(tmp_path / f"{session}.mat", netmats=25 * np.arctanh(by_columns(correlations(8, 6, session))))
    config = {"name": "t", "scans": "scans.tsv", "parcellations": {"p": {}}, "grid": {"estimator": ["supplied"]}}
    study = Study(tmp_path, config).save(scores=QUICK, matrix_scale="z", z_factor=25, edge_order="columns")
    study.scans = scans
    scans.to_csv("scans.tsv", sep="\t", index=False)
    return study


def test_a_study_of_stacks_reads_each_only_a_few_times(study, monkeypatch):
    reads, read_array = [], stacks.read_array
    monkeypatch.setattr(stacks, "read_array", lambda path, *more: reads.append(path.name) or read_array(path, *more))
    for act in (lambda: main(["check", "study.yaml"]), study.perform):
        reads.clear()
        act()
        assert reads == ["1.mat", "1.mat", "2.mat"]  # the first also while planning
    with fcverse.open_result(study.root / "fc/p/none/none/supplied.npz") as result:
        np.testing.assert_allclose(result["fc/sub-b_ses-2"], by_rows(correlations(8, 6, 2))[6], atol=1e-6)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("slice", 0, "slices count from 1"),
        ("slice", 7, "its own `slice` of a stack"),
        ("slice", 1.5, "slice is 1.5"),
        ("edge_order", "upper", "edge_order is 'upper'. Write `rows` for"),
        ("z_factor", -1, "z_factor is -1"),
        ("z_factor", 1, "too large for Fisher's z"),
    ],
)
def test_a_faulty_cell_about_a_stack_is_one_problem(study, capsys, column, value, message):
    scans = study.scans.astype(object)
    scans.loc[0, column] = value
    scans.to_csv("scans.tsv", sep="\t", index=False)
    assert main(["check", "study.yaml"]) == 2
    assert message in (said := capsys.readouterr().err) and "found 1 problem:" in said


def test_numbered_pairs_in_a_header_show_a_wrong_order(tmp_path):
    names = [f"edge_{one}_{other}" for one, other in combinations(range(1, 6), 2)]
    pd.DataFrame(by_rows(correlations(2, 5)), columns=names).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="do not run by columns"):
        read_fc(tmp_path / "a.csv", SeriesFormat(5), "r", storage=Storage(1, "columns"))


def test_a_stack_in_text_may_be_larger_than_a_table(tmp_path, monkeypatch):
    matrices = correlations(12, 5)
    subjects = pd.Index([f"NA{number:02}" for number in range(12)], name="subject")
    pd.DataFrame(by_rows(matrices), subjects).add_prefix("edge").to_csv(tmp_path / "a.csv")
    monkeypatch.setattr("fcverse.io.rows.MAX_CELLS", 60)
    monkeypatch.setattr("fcverse.io.rows.MAX_BYTES", 60)
    stack = stacks.read_stack(tmp_path / "a.csv", "", 5, sliced=True)
    assert stack.subjects == list(subjects)
    np.testing.assert_allclose(stack.matrix(12, "rows").values[0, 1:], matrices[11, 0, 1:])
