"""Scans that come as a file for each hemisphere, and FreeSurfer's volumes."""

from pathlib import Path

import nibabel
import numpy as np
import pytest

from fcverse.core.errors import InputError
from fcverse.io.atlases.spaces import Image
from fcverse.io.headers import read_header
from fcverse.io.image_names import image_kind, other_hemisphere
from fcverse.io.images import parcellate
from plain.images import GRID, noise, resolved, save_annot, save_gifti, save_volume

CASE = Path(__file__).parents[1] / "inputs" / "cases" / "surface-series"
LEFT, RIGHT = noise(9, 6), noise(9, 6, seed=1)
MEANS = np.column_stack([half[:, some].mean(axis=1) for half in (LEFT, RIGHT) for some in ([1, 2], [3, 4, 5])])


def save_mgh(path, values, shape=(-1, 1, 1)):
    nibabel.MGHImage(values.T.reshape(*shape, len(values), order="F"), np.eye(4)).to_filename(path)
    return path


def save_one_array(path, values):
    nibabel.GiftiImage(darrays=[nibabel.gifti.GiftiDataArray(values.T.copy())]).to_filename(path)
    return path


@pytest.fixture
def atlas(tmp_path):
    for side in ("lh", "rh"):
        save_annot(tmp_path / f"{side}.mine.annot", [0, 1, 1, 2, 2, 2], [f"{side}_a", f"{side}_b"])

    def for_scan(path):
        spec = {"path": ["lh.mine.annot", "rh.mine.annot"]}
        return resolved(tmp_path, spec, kind="surface", scans=[Image(path, "1")])

    return for_scan


@pytest.mark.parametrize(
    ("name", "sides", "save"),
    [
        ("sub-L_task-rest_hemi-{}_space-fsaverage5_bold.func.gii", "LR", save_gifti),
        ("rest.{}.32k_fs_LR.func.gii", "LR", save_one_array),
        ("{}.rest.mgz", ("lh", "rh"), save_mgh),
        ("fmcpr.sm5.fsaverage.{}.mgh", ("lh", "rh"), lambda path, values: save_mgh(path, values, (3, 1, 2))),
    ],
)
def test_either_file_of_a_pair_gives_the_means_of_both_hemispheres(tmp_path, atlas, name, sides, save):
    paths = [save(tmp_path / name.format(side), values) for side, values in zip(sides, (LEFT, RIGHT), strict=True)]
    for path in paths:
        assert image_kind(path) == "surface" and read_header(path).frames == 9
        np.testing.assert_allclose(parcellate(path, [atlas(path)])[0].series, MEANS, rtol=1e-6)


def test_one_hemisphere_with_an_atlas_of_that_hemisphere():
    scan = CASE / "sub-1_hemi-L_bold.func.gii"
    parts = resolved(CASE, "lh.label.gii", kind="surface", scans=[Image(scan, "1")])
    assert other_hemisphere(scan) is None
    assert np.corrcoef(parcellate(scan, [parts])[0].series.T)[0, 1] == pytest.approx(0.504, abs=5e-4)


def test_a_volume_gives_the_same_series_as_mgz_and_as_nifti(tmp_path):
    values = noise(2, 3, 2, 9)
    image = nibabel.MGHImage(values, GRID)
    image.header["tr"] = 2500
    image.to_filename(tmp_path / "rest.mgz")
    save_volume(tmp_path / "atlas.nii", np.arange(12).reshape(2, 3, 2) % 3)
    parts = resolved(tmp_path, "atlas.nii")
    ours, theirs = (
        parcellate(one, [parts])[0].series
        for one in (tmp_path / "rest.mgz", save_volume(tmp_path / "rest.nii", values))
    )
    np.testing.assert_array_equal(ours, theirs)
    assert read_header(tmp_path / "rest.mgz").tr == 2.5


def test_files_that_make_no_whole_scan_are_refused(tmp_path, atlas):
    left, right = tmp_path / "rest.L.func.gii", tmp_path / "rest.R.func.gii"
    with pytest.raises(InputError, match="covers both hemispheres, but 1 scan"):
        atlas(save_gifti(left, LEFT))
    for values, structure, cause in (
        (RIGHT[:8], None, "has 9 frames but .* has 8"),
        (RIGHT[:1], None, "a single map"),
        (RIGHT, "CortexLeft", "its metadata the other"),
    ):
        save_gifti(right, values, structure)
        with pytest.raises(InputError, match=cause):
            read_header(left)
    save_gifti(right, RIGHT[:, :5])
    with pytest.raises(InputError, match=r"mesh of 6 vertices, but the scans, .* on one of 5"):
        atlas(left)
    right.write_bytes(right.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"rest.R.func.gii: not a readable image"):
        read_header(left)
    with pytest.raises(InputError, match="labels or a mesh"):
        read_header(CASE / "lh.label.gii")
    with pytest.raises(InputError, match="its name gives no hemisphere"):
        read_header(save_mgh(tmp_path / "rest.mgz", LEFT))
    for name in ("lh.text.mgz", "text.mgz", "lh.text.mgh", "text.L.func.gii"):
        (tmp_path / name).write_text("1 2 3\n" * 100)
        with pytest.raises(InputError, match="not a readable image"):
            read_header(tmp_path / name)


def test_an_atlas_that_is_not_on_the_scans_mesh_is_refused_before_any_download(tmp_path, server):
    scans = [Image(save_gifti(tmp_path / f"rest.{side}.func.gii", noise(2, 10_242)), "1") for side in "LR"]
    for name, cause in (("aal", "is a volume"), ("gordon", "mesh of 10,242 vertices")):
        with pytest.raises(InputError, match=cause):
            resolved(tmp_path, name, kind="surface", scans=scans)
    assert server.asked == []
