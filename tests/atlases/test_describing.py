from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.cifti2 import BrainModelAxis
from nibabel.gifti import GiftiDataArray, GiftiImage
from pydantic import ValidationError

from fcverse.core.errors import InputError
from fcverse.io.atlases.options import AtlasSource
from plain.damage import damaged
from plain.images import parcel_lists, resolved, save_dlabel, save_volume

CLEAN = "index\tname\tnetwork\n1\tfront\tNone\n2\tmiddle\tA\n5\tback\tA\n"


def described(folder, table, **options):
    save_volume(folder / "a.nii", np.array([5, 5, 0, 1, 2]).reshape(5, 1, 1))
    (folder / "a.txt").write_bytes(table.encode())
    return parcel_lists(resolved(folder, {"path": "a.nii", "labels": "a.txt", **options}))


def test_parcels_come_in_the_order_of_their_labels_with_centroids_and_sizes(tmp_path):
    parcels = described(tmp_path, CLEAN)
    assert (parcels["index"], parcels["name"]) == ([1, 2, 5], ["front", "middle", "back"])
    assert (parcels["x"], parcels["size"], parcels["network"]) == ([6, 8, 1], [1, 1, 2], ["None", "A", "A"])


@pytest.mark.parametrize(
    "table",
    [
        "front\n1 200 10 10 255\nmiddle\n2 10 200 10 255\nback\n5 1 1 1 255\n",
        "0 front\n1 middle\n2 spare\n3 other\n4 back\n",
        "index\tname\n0\tlateral part\n1\tfront\n2\tmiddle\n5\tback\n",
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
        ("".join(f"{index} area{index}\n" for index in range(6)), "may count from 0"),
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
    assert parcel_lists(resolved(tmp_path, spec, kind="cifti"))["network"] == ["visual", "motor"]
    (tmp_path / "a.tsv").write_text("index\tname\tnetwork\n1\tM1\tmotor\n2\tV2\tvisual\n")
    with pytest.raises(InputError, match="no row named 'V1'"):
        resolved(tmp_path, spec, kind="cifti")


def test_hemispheres_that_both_count_from_one_stay_apart_in_either_order(tmp_path):
    for side, labels in (("L", [1, 2, 2]), ("R", [1, 1, 1])):
        GiftiImage(darrays=[GiftiDataArray(np.array(labels, np.int32))]).to_filename(tmp_path / f"a.{side}.label.gii")
    parcels = parcel_lists(resolved(tmp_path, {"path": ["a.R.label.gii", "a.L.label.gii"]}, kind="cifti"))
    assert (parcels["hemisphere"], parcels["size"]) == (["L", "L", "R"], [1, 2, 3])


def test_the_key_follows_content_and_options_but_not_the_path(tmp_path):
    def key(name, labels, **options):
        save_volume(tmp_path / name, np.array([[labels]]))
        return resolved(tmp_path, {"path": name, **options})[0].key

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


def fsl_xml(kind, names):
    labels = "".join(f'<label index="{index}" x="40" y="50" z="60">{name}</label>' for index, name in enumerate(names))
    return f"<atlas><header><type>{kind}</type></header><data>{labels}</data></atlas>"


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("Probabilistic", ["Front", "Back", "No voxel"]),
        ("Probabalistic", ["Front", "Back"]),
        ("", ["Front", "Back"]),
        ("Label", ["Unclassified", "Front", "Back"]),
        ("Label", ["*.*.*.*.*", "Front", "Back"]),
    ],
)
def test_fsl_xml_names_the_right_labels_from_0_or_1(tmp_path, kind, names):
    save_volume(tmp_path / "a.nii", np.array([2, 0, 1]).reshape(3, 1, 1))
    (tmp_path / "a.xml").write_text(fsl_xml(kind, names))
    parcels = parcel_lists(resolved(tmp_path, {"path": "a.nii", "labels": "a.xml"}))
    assert (parcels["name"], parcels["x"]) == (["Front", "Back"], [4, 0])


def save_annot(path, entries, names):
    colours = np.array([[10 * row + 10, 0, 0, 0] for row in range(len(names))])
    nibabel.freesurfer.write_annot(path, np.array(entries), colours, names)
    return path


@pytest.mark.parametrize(
    ("entries", "names"),
    [
        ([0, 1, 1, -1], ["front", "back"]),
        ([1, 2, 2, 0], ["Background+FreeSurfer_Defined_Medial_Wall", "front", "back"]),
        ([1, 3, 3, 2], ["unknown", "front", "corpuscallosum", "back"]),
    ],
)
def test_a_freesurfer_annotation_keeps_its_first_parcel_and_drops_the_medial_wall(tmp_path, entries, names):
    save_annot(tmp_path / "lh.two.annot", entries, names)
    save_annot(tmp_path / "rh.two.annot", entries, names)
    one = parcel_lists(resolved(tmp_path, "lh.two.annot", kind="cifti"))
    assert (one["name"], one["size"]) == (["front", "back"], [1, 2])
    both = parcel_lists(resolved(tmp_path, {"path": ["rh.two.annot", "lh.two.annot"]}, kind="cifti"))
    assert (both["hemisphere"], both["size"]) == (list("LLRR"), [1, 2, 1, 2])


def test_a_freesurfer_volume_with_its_colour_table(tmp_path):
    nibabel.MGHImage(np.array([[[17, 53]]], np.int32), np.eye(4)).to_filename(tmp_path / "aseg.mgz")
    rows = ["#No. Label Name: R G B A", "", "0 Unknown 0 0 0 0", "16 Brain-Stem 1 1 1 0", "17 Left-Hippocampus 2 2 2 0"]
    (tmp_path / "lut.txt").write_text("\n".join([*rows, "53  Right-Hippocampus 2 2 2 0"]))
    parcels = parcel_lists(resolved(tmp_path, {"path": "aseg.mgz", "labels": "lut.txt"}))
    assert (parcels["name"], parcels["hemisphere"]) == (["Left-Hippocampus", "Right-Hippocampus"], ["L", "R"])


def test_published_column_names_give_networks_and_centroids(tmp_path):
    parcels = described(tmp_path, "ROI,network_label,x_mni,y_mni,z_mni\n1,A,-9,0,0\n2,B,8,0,0\n5,A,7,0,0\n")
    assert (parcels["network"], parcels["x"]) == (["A", "B", "A"], [-9, 8, 7])
    (tmp_path / "centres.txt").write_text("x y z network\n-20.5 10 4 visual\n22 -8 30 default\n")
    spheres = parcel_lists(resolved(tmp_path, {"path": "centres.txt", "radius": 4}))
    assert (spheres["network"], spheres["hemisphere"]) == (["visual", "default"], ["L", "R"])


def test_a_parcel_on_both_sides_gets_neither(tmp_path):
    labels = np.zeros((21, 1, 3), np.uint8)
    labels[5:, 0, 0], labels[9:, 0, 1], labels[:9, 0, 2] = 1, 2, 3  # the second only spills over the midline
    save_volume(tmp_path / "a.nii", labels, nibabel.affines.from_matvec(2 * np.eye(3), [-20, 0, 0]))
    assert parcel_lists(resolved(tmp_path, "a.nii"))["hemisphere"] == ["LR", "R", "L"]


def test_an_atlas_with_no_orientation_or_in_a_format_without_one_is_refused(tmp_path):
    nibabel.Nifti1Image(np.ones((2, 2, 2), np.int16), None).to_filename(tmp_path / "a.nii")
    nibabel.AnalyzeImage(np.ones((2, 2, 2), np.int16), None).to_filename(tmp_path / "a.img")
    for name, cause in (("a.nii", "no orientation"), ("a.img", "cannot be read from this kind of file")):
        with pytest.raises(InputError, match=cause):
            resolved(tmp_path, name)


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.xml", "lh.a.annot", "a.nii"])
@settings(max_examples=60)
@given(st.data())
def test_a_damaged_file_gives_parcels_or_a_message(tmp_path, name, draws):
    samples = {
        "a.tsv": b"index\tname\tx\ty\tz\n1\tfront\t1\t2\t3\n2\tback\t4\t5\t6\n",
        "a.txt": b"front\n1 200 10 10 255\nback\n2 10 200 10 255\n",
        "a.xml": fsl_xml("Probabilistic", ["front", "back"]).encode(),
        "lh.a.annot": save_annot(tmp_path / "lh.a.annot", [0, 1], ["front", "back"]).read_bytes(),
        "a.nii": save_volume(tmp_path / "a.nii", np.array([[[1, 2]]])).read_bytes(),
    }
    (tmp_path / name).write_bytes(draws.draw(damaged(samples[name])))
    spec = name if name.endswith((".nii", ".annot")) else {"path": "a.nii", "labels": name}
    try:
        parcels = parcel_lists(resolved(tmp_path, spec, kind="series"))
    except InputError as error:
        assert name in str(error)
    else:
        assert len(set(parcels["name"])) == len(parcels["index"]) > 0


def test_letter_case_makes_no_further_network(tmp_path):
    assert described(tmp_path, CLEAN.replace("back\tA", "back\ta"))["network"] == ["None", "A", "A"]


def test_new_names_change_the_parcels_but_not_the_key_of_the_images(tmp_path):
    keys, spec = set(), {"path": "a.nii", "labels": "a.txt"}
    for name in ("front", "other"):
        assert described(tmp_path, CLEAN.replace("front", name))["name"][0] == name
        keys.add((part := resolved(tmp_path, spec)[0]).key)
    assert len(keys) == 1
    Path(part.compiled).with_suffix(".json").write_text("")
    assert parcel_lists(resolved(tmp_path, spec))["name"][0] == "other"
