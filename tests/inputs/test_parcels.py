"""Parcel tables as atlases are published with them."""

import pytest

from fcverse.core.errors import InputError
from fcverse.io.parcel_tables import read_parcel_table

NAMES, INDEX, NETWORKS = ["Left Insula", "Area 44", "None"], ["1", "2", "5"], ["Vis", "None", "Vis"]
XYZ = {"x": [-25.5, 3, 40], "y": [0, 4, -8], "z": [7, 7, 60]}
POINTS = [" ".join(map(str, point)) for point in zip(*XYZ.values(), strict=True)]


def read(tmp_path, text):
    (tmp_path / "parcels.txt").write_text(text)
    return read_parcel_table(tmp_path / "parcels.txt").to_dict("list")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Left Insula\nArea 44\nNone\n", {"name": NAMES}),
        ("Left Insula,Area 44,None\n", {"name": NAMES}),
        ("Name\nLeft Insula\nArea 44\nNone\n", {"name": NAMES}),
        ('"x"\n"Left Insula"\n"Area 44"\n"None"\n', {"name": NAMES}),
        ("Area 1\nArea 2\nArea 44\n", {"name": ["Area 1", "Area 2", "Area 44"]}),
        ("name\nArea 1\nArea 2\nArea 44\n", {"name": ["Area 1", "Area 2", "Area 44"]}),
        ("V1\nV2\nV3\n", {"name": ["V1", "V2", "V3"]}),
        ("a_L 1\nb_L 2\nc_R 5\n", {"index": INDEX, "name": ["a_L", "b_L", "c_R"]}),
        ("1\n2\n5\n", {"index": INDEX}),
        ("1,Left Insula\n2,Area 44\n5,None\n", {"index": INDEX, "name": NAMES}),
        ("1 Left Insula\n2 Area 44\n5 None\n", {"index": INDEX, "name": NAMES}),
        ("# a LUT\n1 a 9 9 9 0\n2  b_1 120 18 0 0\n5 c 1 2 3 0\n", {"index": INDEX, "name": ["a", "b_1", "c"]}),
        ("\n".join(POINTS), XYZ),
    ],
)
def test_lists_need_no_header(tmp_path, text, expected):
    assert read(tmp_path, text) == expected


@pytest.mark.parametrize(
    "header",
    [
        "index,name,network,x,y,z",
        "index,label,network_label,x_mni,y_mni,z_mni",
        "ROI Label,ROI Name,Yeo 7 networks,R,A,S",
        "ParcelID,Region,Community,MNI X,MNI Y,MNI Z",
        "Component,Difumo_names,Yeo_networks7,x.mni,y.mni,z.mni",
        "regionID,regionName,netName,x-cog,y-cog,z-cog",
    ],
)
def test_published_column_names_are_understood(tmp_path, header):
    rows = (",".join([*row[:3], *row[3].split()]) for row in zip(INDEX, NAMES, NETWORKS, POINTS, strict=True))
    found = read(tmp_path, "\n".join([header, *rows]))
    expected = {"index": INDEX, "name": NAMES, "network": NETWORKS} | XYZ
    assert {column: found[column] for column in expected} == expected


def test_a_centroid_may_stand_in_one_cell(tmp_path):
    found = read(tmp_path, "ParcelID,Centroid (MNI)\n" + "".join(f"{n},{point}\n" for n, point in enumerate(POINTS)))
    assert {axis: found[axis] for axis in XYZ} == XYZ


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("insula,1.5,2,3\ncuneus,4,5,6\n", "has no header"),
        ("index,name\n1,a\n2.5,b\n", "line 3: the index '2.5'"),
        ("name,x_mni,y_mni\na,1,2\n", "needs x, y and z"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
