import nibabel
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from fcverse.analyses.prediction.head_images import read_still_head
from fcverse.core.errors import InputError

AFFINE = np.array([[-2.0, 0, 0, 20], [0, 3, 0, -25], [0, 0, 2.5, -10], [0, 0, 0, 1]])
ATLAS = np.zeros((20, 18, 16))
ATLAS[5:9, 5:13, 5:11], ATLAS[11:15, 5:13, 5:11] = 7, 2


def head(folder, volume, labels=(7, 2), atlas=ATLAS, affine=AFFINE):
    nibabel.save(nibabel.Nifti1Image(volume, AFFINE), folder / "volume.nii")
    nibabel.save(nibabel.Nifti1Image(atlas, affine), folder / "atlas.nii")
    return read_still_head(folder / "volume.nii", folder / "atlas.nii", labels, 2)


def test_a_shift_along_a_gradient_changes_the_signal_by_that_much_and_realigning_undoes_it(tmp_path):
    millimetres = np.broadcast_to(20 - 2.0 * np.arange(20)[:, None, None], ATLAS.shape)
    parameters = np.array([[1.0, 0, 0, 0, 0, 0], [1.5, 0, 0, 0, 0, 0]])
    still = head(tmp_path, millimetres)
    np.testing.assert_allclose(still.series(parameters, False), [[7, -5], [6.5, -5.5]])
    np.testing.assert_allclose(still.series(parameters, True), [[7, -5], [7, -5]])


@pytest.mark.parametrize("realign", [False, True])
def test_series_equal_resampling_with_scipy(tmp_path, realign):
    rng = np.random.default_rng(0)
    volume, parameters = rng.random(ATLAS.shape), rng.normal(size=(4, 6)) * [1, 1, 1, 0.03, 0.03, 0.03]
    parameters[0] = 0
    centre, expected = nibabel.affines.apply_affine(AFFINE, np.argwhere(ATLAS).mean(axis=0)), []
    for frame in parameters:
        turn = Rotation.from_euler("xyz", frame[3:]).as_matrix()
        move = np.linalg.inv(AFFINE) @ nibabel.affines.from_matvec(turn, centre - turn @ centre + frame[:3]) @ AFFINE
        moved = ndimage.affine_transform(volume, np.linalg.inv(move), order=1, mode="nearest")
        moved = ndimage.affine_transform(moved, move, order=1, mode="nearest") if realign else moved
        expected.append(ndimage.mean(moved, ATLAS, [7, 2]))
    np.testing.assert_allclose(head(tmp_path, volume).series(parameters, realign), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": (7, 3)}, "no voxel with label 3"),
        ({"labels": None, "atlas": ATLAS.clip(0, 1)}, "has 1 labels"),
        ({"atlas": ATLAS / 4}, "not a label image"),
        ({"affine": AFFINE + np.eye(4, k=3) * 100}, "outside"),
        ({"volume": np.ones(ATLAS.shape)}, "uniform"),
    ],
)
def test_images_that_do_not_fit_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        head(tmp_path, **{"volume": ATLAS} | changes)
