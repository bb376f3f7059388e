import numpy as np
import pytest
from nibabel.cifti2 import BrainModelAxis
from nibabel.gifti import GiftiDataArray, GiftiImage
from pydantic import ValidationError

from fcverse.core.errors import InputError
from fcverse.io.atlases.options import AtlasSource
from fcverse.io.atlases.resolve import atlas_parcels
from plain.images import resolved, save_dlabel, save_volume

CLEAN = "index\tname\tnetwork\n1\tfront\tNone\n2\tmiddle\tA\n5\tback\tA\n"


def described(folder, table, **options):
    save_volume(folder / "a.nii", np.array([5, 5, 0, 1, 2]).reshape(5, 1, 1))
    (folder / "a.txt").write_bytes(table.encode())
    return atlas_parcels(resolved(folder, {"path": "a.nii", "labels": "a.txt", **options}))


def test_parcels_come_in_the_order_of_their_labels_with_centroids_and_sizes(tmp_path):
    parcels = described(tmp_path, CLEAN)
    assert (parcels["index"], parcels["name"]) == ([1, 2, 5], ["front", "middle", "back"])
    assert (parcels["x"], parcels["size"], parcels["network"]) == ([6, 8, 1], [1, 1, 2], ["None", "A", "A"])


@pytest.mark.parametrize(
    "table",
    [
        "\ufeffMy atlas\r\nNetwork;ID;Label\r\nA;5;back\r\n\r\nNone;1;front\r\nA;2;middle\r\n",
        "index,name,network\n0,background,\n2,middle,A\n1,front,None\n5,back,A\n",
        "# a look-up table\n0 Unknown 0 0 0 0\n5   back 1 1 1 0\n1 front 1 1 1 0\n2 middle 1 1 1 0\n9 spare 1 1 1 0\n",
        "index,name\n1.0,front\n2.0,middle\n5.0,back\n",
        "5\tback\n1\tfront\n2\tmiddle\n",
    ],
)
def test_a_table_saved_another_way_names_the_same_parcels(tmp_path, table):
    assert described(tmp_path, table)["name"] == ["front", "middle", "back"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name\tnetwork\na\tA\nb\tA\nc\tA\n", "no `index` column"),
        ("index\tname\n1\ta\n2\tb\n3\tc\n", r"no row for 1 of the atlas's labels \(5\)"),
        (CLEAN + "2\tagain\tA\n", "index 2 has more than one row"),
        (CLEAN + "x\tagain\tA\n", "line 5: the index 'x'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        described(tmp_path, table)


def test_keep_takes_a_subset_and_refuses_a_mistyped_value(tmp_path):
    assert described(tmp_path, CLEAN, keep={"network": "A"})["name"] == ["middle", "back"]
    assert described(tmp_path, CLEAN, keep={"index": [1, 5], "network": "None"})["name"] == ["front"]
    with pytest.raises(InputError, match="Did you mean 'middle'"):
        described(tmp_path, CLEAN, keep={"name": ["back", "midle"]})
    with pytest.raises(InputError, match="Did you mean 'network'"):
        described(tmp_path, CLEAN, keep={"netwrk": "A"})


def test_a_table_in_another_order_is_joined_by_name_or_refused(tmp_path):
    points = BrainModelAxis.from_surface(np.arange(2), 2, "CortexLeft")
    save_dlabel(tmp_path / "a.dlabel.nii", [1, 2], points, {1: "V1", 2: "M1"})
    spec = {"path": "a.dlabel.nii", "labels": "a.tsv"}
    (tmp_path / "a.tsv").write_text("index\tname\tnetwork\n1\tM1\tmotor\n2\tV1\tvisual\n")
    assert atlas_parcels(resolved(tmp_path, spec, kind="cifti"))["network"] == ["visual", "motor"]
    (tmp_path / "a.tsv").write_text("index\tname\tnetwork\n1\tM1\tmotor\n2\tV2\tvisual\n")
    with pytest.raises(InputError, match="no row named 'V1'"):
        resolved(tmp_path, spec, kind="cifti")


def test_hemispheres_that_both_count_from_one_stay_apart_in_either_order(tmp_path):
    for side, labels in (("L", [1, 2, 2]), ("R", [1, 1, 1])):
        GiftiImage(darrays=[GiftiDataArray(np.array(labels, np.int32))]).to_filename(tmp_path / f"a.{side}.label.gii")
    parcels = atlas_parcels(resolved(tmp_path, {"path": ["a.R.label.gii", "a.L.label.gii"]}, kind="cifti"))
    assert (parcels["hemisphere"], parcels["size"]) == (["L", "L", "R"], [1, 2, 3])


def test_the_key_follows_content_and_options_but_not_the_path(tmp_path):
    def key(name, labels, **options):
        save_volume(tmp_path / name, np.array([[labels]]))
        return resolved(tmp_path, {"path": name, **options})[0]["key"]

    assert key("a.nii", [1, 2]) == key("b.nii", [1, 2])
    assert len({key("a.nii", [1, 2]), key("a.nii", [2, 1]), key("a.nii", [1, 2], keep={"index": 1})}) == 3


@pytest.mark.parametrize(
    ("spec", "kind", "cause"),
    [
        ("blurred.nii", "nifti", "whole numbers"),
        ("maps.nii", "nifti", "3D label volume"),
        ("absent.nii", "nifti", "no such file"),
        ("schafer200", "nifti", "Did you mean 'schaefer200'"),
        ("cabnp", "nifti", "no volume form"),
        ("a.dlabel.nii", "nifti", "lies on the surface"),
        ("centres.csv", "nifti", "radius"),
        ({"path": "centres.csv", "radius": 4}, "cifti", "spheres need NIfTI"),
        ({"path": "blurred.nii", "radius": 4}, "nifti", "radius has no meaning"),
    ],
)
def test_an_unusable_atlas_is_refused_with_its_cause(tmp_path, spec, kind, cause):
    save_volume(tmp_path / "blurred.nii", np.full((2, 2, 2), 1.5))
    save_volume(tmp_path / "maps.nii", np.ones((2, 2, 2, 3)))
    (tmp_path / "centres.csv").write_text("x,y,z\n1,2,3\n")
    with pytest.raises(InputError, match=cause):
        resolved(tmp_path, spec, kind=kind)


@pytest.mark.parametrize("spec", [{}, {"name": "aal", "path": "a.nii"}, {"name": "aal", "radius": 4}])
def test_options_that_contradict_are_refused(spec):
    with pytest.raises(ValidationError):
        AtlasSource.model_validate(spec)
