import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from scipy.spatial.distance import squareform

from fcverse.analyses.structure.matching import Regions, read_labels
from fcverse.analyses.structure.reading import read_structure
from fcverse.core.errors import InputError

NAMES = ["Vis_1", "Vis_2", "Motor", "None", "Insula", "Thalamus"]
INDEX = ["11", "12", "20", "35", "7", "40"]
REGIONS = Regions(6, list(range(6)), NAMES, INDEX)
EDGES = np.array([3.5, 0, 12, 7, 1, 9, 0, 4, 2, 8, 0, 6, 5, 0, 11])
SC = squareform(EDGES)
ORDER = [3, 0, 5, 1, 4, 2]
TRIANGLES = {
    f"{side} {diagonal}": np.where(mask if side == "lower" else mask.T, SC, np.nan)
    for side in ("lower", "upper")
    for diagonal, mask in (("with diagonal", np.tri(6, dtype=bool)), ("without", np.tri(6, k=-1, dtype=bool)))
}


@pytest.fixture
def saved(tmp_path):
    def save(values, names=None, **options):
        frame = values if isinstance(values, pd.DataFrame) else pd.DataFrame(values, names, names)
        plain = names is None and frame is not values
        frame.to_csv(tmp_path / "sc.csv", **{"header": not plain, "index": not plain} | options)
        return tmp_path / "sc.csv"

    return save


def test_every_format_gives_the_same_edges(tmp_path):
    np.save(tmp_path / "sc.npy", SC.astype(np.float32))
    np.savetxt(tmp_path / "sc.txt", np.triu(SC), header="command_history: tck2connectome tracks.tck nodes.mif sc.txt")
    savemat(tmp_path / "sparse.mat", {"w": sparse.csc_array(SC), "centres": np.ones((3, 4))})
    savemat(tmp_path / "two.mat", {"w": SC, "lengths": SC + 1})
    pd.DataFrame(SC, NAMES, NAMES).to_excel(tmp_path / "sc.xlsx")
    for name in ("sc.npy", "sc.txt", "sparse.mat", "sc.xlsx"):
        assert np.array_equal(read_structure(tmp_path / name, REGIONS).edges, EDGES)
    assert np.array_equal(read_structure(tmp_path / "two.mat", REGIONS, variable="w").edges, EDGES)
    with pytest.raises(InputError, match="several matrices"):
        read_structure(tmp_path / "two.mat", REGIONS)


@pytest.mark.parametrize("names", [None, NAMES, INDEX])
@pytest.mark.parametrize("blank", ["", "0", "NaN"])
@pytest.mark.parametrize("form", TRIANGLES)
def test_a_triangle_is_mirrored(saved, form, blank, names):
    found = read_structure(saved(TRIANGLES[form], names, na_rep=blank), REGIONS)
    assert np.array_equal(found.edges, EDGES)
    assert found.facts["form"] == "triangular"


@pytest.mark.parametrize("diagonal", [0, 1])
def test_a_lower_triangle_may_have_rows_of_rising_length(tmp_path, diagonal):
    (tmp_path / "sc.txt").write_text("\n".join(" ".join(map(str, SC[i, : i + diagonal])) for i in range(6)))
    assert np.array_equal(read_structure(tmp_path / "sc.txt", REGIONS).edges, EDGES)


def test_two_directions_are_averaged_and_the_diagonal_ignored(saved):
    found = read_structure(saved(1.5 * np.triu(SC) + 0.5 * np.tril(SC) - np.eye(6)), REGIONS)
    assert np.array_equal(found.edges, EDGES)
    assert found.facts["form"] == "asymmetric"


@pytest.mark.parametrize(("names", "by"), [([name.upper() for name in NAMES], "name"), (INDEX, "index")])
@pytest.mark.parametrize("sides", [{}, {"header": False}, {"index": False}])
def test_names_in_another_order_are_matched(saved, names, by, sides):
    if by == "index" and sides == {"header": False}:
        with pytest.raises(InputError, match="6 rows x 7 columns"):
            read_structure(saved(SC, names, **sides), REGIONS)
        return
    found = read_structure(saved(np.triu(SC[ORDER][:, ORDER]), [names[i] for i in ORDER], **sides), REGIONS)
    assert np.array_equal(found.edges, EDGES)
    assert found.facts["matched_by"] == by


def test_rows_and_columns_may_each_have_their_own_order(saved):
    assert np.array_equal(read_structure(saved(pd.DataFrame(SC, NAMES, NAMES).iloc[ORDER]), REGIONS).edges, EDGES)


def test_row_names_may_stand_in_any_column(saved):
    frame = pd.DataFrame(SC, columns=NAMES).assign(region=NAMES).iloc[ORDER]
    assert np.array_equal(read_structure(saved(frame, index=False), REGIONS).edges, EDGES)


def test_points_that_may_mark_thousands_are_refused(tmp_path):
    (tmp_path / "sc.csv").write_text("0;287;3.920\n287;0;11.952\n3.920;11.952;0\n")
    with pytest.raises(InputError, match="decimals or thousands"):
        read_structure(tmp_path / "sc.csv", Regions(3, [0, 1, 2]))


@pytest.mark.parametrize("layout", ["{row}", "{column}", "Label\n{column}", "id,name\n{table}"])
def test_a_labels_file_names_the_rows(saved, tmp_path, layout):
    names = [NAMES[i] for i in ORDER]
    table = "\n".join(f"{i},{name}" for i, name in enumerate(names))
    (tmp_path / "labels.csv").write_text(layout.format(row=",".join(names), column="\n".join(names), table=table))
    found = read_structure(saved(SC[ORDER][:, ORDER]), REGIONS, read_labels(tmp_path / "labels.csv"))
    assert np.array_equal(found.edges, EDGES)


def test_names_that_another_language_mangled_are_matched(saved):
    names = [f"atlas.{NAMES[i]}".replace("_", ".") for i in ORDER]
    assert np.array_equal(read_structure(saved(SC[ORDER][:, ORDER], names), REGIONS).edges, EDGES)


def test_kept_parcels_come_from_a_whole_or_an_already_cut_matrix(saved):
    kept = [0, 2, 3, 4]
    regions, expected = Regions(6, kept, NAMES), SC[kept][:, kept]
    unusable = SC.copy()
    unusable[1, 2:], unusable[5, 0] = np.nan, -1
    for values, names in [(unusable, None), (SC, NAMES), (expected, None), (expected, [NAMES[i] for i in kept])]:
        assert np.array_equal(squareform(read_structure(saved(values, names), regions).edges), expected)


def test_a_count_from_zero_is_not_taken_for_labels_from_one(saved):
    regions = Regions(6, [0, 1, 2, 3], NAMES, list("123456"))
    assert np.array_equal(squareform(read_structure(saved(SC, range(6)), regions).edges), SC[:4, :4])


def test_negative_weights_need_a_rule(saved):
    path = saved(squareform(np.where(EDGES == 7, -7, EDGES)))
    with pytest.raises(InputError, match=r"1 pair.* down to -7.*negative: zero"):
        read_structure(path, REGIONS)
    assert np.array_equal(read_structure(path, REGIONS, negative="absolute").edges, EDGES)
    zeroed = read_structure(path, REGIONS, negative="zero")
    assert np.array_equal(zeroed.edges, np.where(EDGES == 7, 0, EDGES))
    assert zeroed.facts["n_negative"] == 1


@pytest.mark.parametrize(
    ("values", "names", "labels", "message"),
    [
        (SC[:5, :5], None, None, "has 5 rows, but the parcellation has 6"),
        (SC[:5], None, None, "is square"),
        (SC * 0.0, None, None, "no connection"),
        (np.where(SC == 9, np.nan, SC), None, None, "from 'Vis_2' to 'Motor' is missing"),
        (SC, [*NAMES[:5], "Thalamos"], None, "no row for 1 of the 6 parcels .'Thalamus'"),
        (np.pad(SC, (0, 1)), [*NAMES, "Vis_3"], None, "finer version"),
        (np.pad(SC, (0, 1)), [*NAMES, "motor"], None, "repeats 'Motor'"),
        (SC, None, NAMES[:5], "`labels` file has 5 names"),
        (SC, NAMES, NAMES[::-1], "in another order"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(saved, values, names, labels, message):
    with pytest.raises(InputError, match=message):
        read_structure(saved(values, names), REGIONS, labels)
