"""First frames that were taken before the signal settled."""

import nibabel
import numpy as np
import pandas as pd
import pytest

import fcverse
from fcverse.methods.signals.settling import unsettled_frames
from plain.images import save_volume
from studies import Study

SETTLED = np.random.default_rng(0).normal(1000, 5, (80, 4)) + np.random.default_rng(1).normal(0, 2, (80, 1))


def starting_with(*factors):
    series = SETTLED.copy()
    series[: len(factors)] *= np.reshape(factors, (len(factors), -1))
    return series


@pytest.mark.parametrize(
    ("series", "count"),
    [
        (SETTLED, 0),
        (starting_with(1.1), 1),
        (starting_with(1.45, 1.15, 1.05, 1.03), 4),
        (starting_with([1, 1, 0.6, 1]), 1),
        (starting_with([1, 1, 0.92, 1]), 1),
        (starting_with(0.5, 1.1), 2),
        (starting_with(np.nan, 1.1), 2),
        (starting_with(1.1) * [1, 1, 1, np.nan], 1),
        (starting_with(1, 1, 1.1), 0),
        (starting_with(0.98), 0),
        (SETTLED * np.linspace(1.1, 1, 80)[:, None], 0),
        (SETTLED - 1000 + 15 * np.eye(80, 1), 0),
    ],
)
def test_only_a_start_that_is_too_bright_or_partly_dark_counts(series, count):
    assert unsettled_frames(series) == count


def test_real_scans_with_their_baselines(data):
    assert not any(unsettled_frames(np.load(path)) for path in (data / "kirby21").rglob("*.npy"))
    slices = {path.name: nibabel.load(path).get_fdata().mean(axis=(0, 1)).T for path in data.glob("formats/nifti/*")}
    assert {name: unsettled_frames(one) for name, one in slices.items()} == {"fmri1.nii.gz": 1, "functional.nii": 0}


def test_a_run_leaves_them_out_of_an_image_and_says_so(tmp_path):
    series = starting_with(1.3, 1.05)
    save_volume(tmp_path / "rest.nii", series.T.reshape(4, 1, 1, 80), tr=2)
    save_volume(tmp_path / "atlas.nii", np.arange(1, 5).reshape(4, 1, 1))
    pd.DataFrame({"subject": ["1"], "path": "rest.nii", "tr": 2}).to_csv(tmp_path / "scans.csv", index=False)
    study = Study(tmp_path, {"name": "study", "scans": "scans.csv", "parcellations": {"p": {"atlas": "atlas.nii"}}})
    levels = {"denoise": {"all": {"base": "none", "censor_non_steady": False}}}
    study.save(levels=levels, grid={"denoise": ["none", "all"], "estimator": ["pearson"]}).perform()
    for level, first in (("none", 2), ("all", 0)):
        with fcverse.open_result(study.root / f"fc/p/{level}/none/pearson.npz") as result:
            assert result["fc/sub-1"].ravel()[0 if result["fc/sub-1"].ndim == 1 else 1] == pytest.approx(
                np.corrcoef(series[first:].T)[0, 1], abs=1e-4
            )
    assert study.table("notes").note.str.contains("before the signal settles.*: 2 in sub-1").any()
