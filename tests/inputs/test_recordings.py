import json

import numpy as np
import pandas as pd
import pytest

from fcverse.core.errors import InputError
from fcverse.io.recordings import read_recording
from fcverse.methods.signals.recording import FD, NON_STEADY, PARAMETERS, SOURCE_CENSORED, framewise_displacement

MOTION = np.random.default_rng(0).normal(size=(60, 6)).cumsum(axis=0) * [0.1, 0.1, 0.1, 0.002, 0.002, 0.002]
MM, RADIANS = MOTION[:, :3], MOTION[:, 3:]
AFNI = np.column_stack([np.degrees(RADIANS)[:, [2, 0, 1]], MM[:, [2, 0, 1]]])
TRUE_FD = framewise_displacement(MOTION)


@pytest.fixture
def read(tmp_path):
    def save_and_read(motion_format=None, **files):
        for column, content in files.items():
            if isinstance(content, pd.DataFrame):
                content.to_csv(tmp_path / f"{column}.tsv", sep="\t", index=False, na_rep="n/a")
            else:
                np.savetxt(tmp_path / f"{column}.tsv", content)
        return read_recording({column: str(tmp_path / f"{column}.tsv") for column in files}, motion_format)

    return save_and_read


def confounds(**columns):
    return pd.DataFrame(MOTION, columns=PARAMETERS).assign(**{FD: np.r_[np.nan, TRUE_FD[1:]]} | columns)


@pytest.mark.parametrize(
    ("motion_format", "values"),
    [
        ("spm", MOTION),
        ("fsl", np.column_stack([RADIANS, MM])),
        ("hcp", np.column_stack([MM, np.degrees(RADIANS), np.ones((60, 6))])),
        ("afni", AFNI),
        ("afni", np.column_stack([np.arange(60), AFNI, np.ones((60, 2))])),
    ],
)
def test_degrees_and_radians_give_the_same_motion(read, motion_format, values):
    recording = read(motion_format, motion_path=values)
    np.testing.assert_allclose(recording.parameters(), MOTION)
    np.testing.assert_allclose(recording.trace(FD), TRUE_FD)


def test_na_in_the_first_row_is_fine(read):
    recording = read(confounds_path=confounds(pulse_change=np.r_[np.nan, np.ones(59)], remark="ok"))
    np.testing.assert_allclose(recording.columns[FD], TRUE_FD)
    assert recording.columns["pulse_change"].tolist() == [1] * 60


def test_na_in_row_50_names_the_file_and_column(read):
    with pytest.raises(InputError, match=r"confounds_path.tsv, line 51, column 'csf'"):
        read(confounds_path=confounds(csf=np.where(np.arange(60) == 49, np.nan, 1)))


def test_compcor_masks_come_from_the_sidecar(read, tmp_path):
    table = confounds(a_comp_cor_99=1.0, a_comp_cor_100=2.0, a_comp_cor_00=3.0)
    assert not any(name.startswith("compcor") for name in read(confounds_path=table).columns)
    masks = {"a_comp_cor_100": {"Mask": "WM"}, "a_comp_cor_99": {"Mask": "WM"}, "a_comp_cor_00": {"Mask": "CSF"}}
    (tmp_path / "confounds_path.json").write_text(json.dumps(masks))
    found = {name: trace[0] for name, trace in read(confounds_path=table).columns.items() if name.startswith("compcor")}
    assert found == {"compcor_wm_00": 1, "compcor_wm_01": 2, "compcor_csf_00": 3}
    (tmp_path / "confounds_path.json").write_text("{")
    with pytest.raises(InputError, match=r"confounds_path\.json: not a JSON object"):
        read(confounds_path=table)


def test_a_file_for_one_trace_wins_and_may_lack_the_first_frame(read):
    np.testing.assert_allclose(read(confounds_path=confounds(), fd_path=2 * TRUE_FD[1:]).trace(FD), 2 * TRUE_FD)
    np.testing.assert_allclose(read("spm", confounds_path=confounds(), motion_path=3 * MOTION).trace(FD), 3 * TRUE_FD)


def test_xcpd_outliers_are_flags_and_not_fd(read):
    flags = (TRUE_FD > 0.6).astype(int)
    recording = read(confounds_path=confounds(), outliers_path=pd.DataFrame({FD: flags}))
    np.testing.assert_array_equal(recording.flag(SOURCE_CENSORED), flags)
    np.testing.assert_allclose(recording.trace(FD), TRUE_FD)
    newer = pd.DataFrame({FD: 0, "censor_between": flags, "denoising": flags})
    np.testing.assert_array_equal(read(outliers_path=newer).flag(SOURCE_CENSORED), flags)


@pytest.mark.parametrize(
    ("motion_format", "files", "message"),
    [
        (None, {"motion_path": MOTION}, "`motion_format` must say"),
        ("fsl", {"motion_path": MOTION}, "the head turns by"),
        ("spm", {"motion_path": MOTION[:, :5]}, "has 5 columns"),
        ("spm", {"motion_path": confounds()}, "give it as `confounds_path`"),
        ("spm", {"motion_path": np.where(MOTION[4, 2] == MOTION, np.nan, MOTION)}, "row 5, column 3"),
        ("spm", {"motion_path": MOTION, "fd_path": TRUE_FD[:50]}, "has 50 rows, but .* has 60"),
        ("spm", {"motion_path": MOTION, "fd_path": TRUE_FD[:59]}, "has 59 rows"),
        (None, {"confounds_path": MOTION}, "has no header"),
        (None, {"confounds_path": confounds(rot_x=np.degrees(RADIANS[:, 0]))}, "must be in radians"),
        (None, {"fd_path": pd.DataFrame({FD: [0, 1, 0]})}, "as `outliers_path`"),
        (None, {"fd_path": MOTION}, "has 6 columns"),
        (None, {"fd_path": [0.1, -0.1]}, "negative"),
        (None, {"fd_path": [0.1, np.nan, 0.1]}, "value 2 is missing"),
        (None, {"rms_path": [0.1]}, "not their mean"),
        (None, {"outliers_path": confounds()}, "only 0 and 1"),
        (None, {"outliers_path": [0, 1, 1]}, "kept or censored"),
    ],
)
def test_doubtful_files_are_refused(read, motion_format, files, message):
    with pytest.raises(InputError, match=message):
        read(motion_format, **files)


@pytest.mark.parametrize(
    ("pattern", "masks"),
    [
        ("fmriprep/ds000030/*.tsv", {"wm", "csf", "combined"}),
        ("fmriprep/nilearn/test-v21*.tsv", {"wm", "csf", "combined"}),
        ("fmriprep/nilearn/test_*.tsv", {"wm", "csf", "combined"}),
        ("fmriprep/old_names/*.tsv", {"combined"}),
        ("xcpd/*.tsv", set()),
    ],
)
def test_our_fd_is_that_of_real_confound_tables(data, pattern, masks):
    [path] = (data / "formats").glob(pattern)
    recording = read_recording({"confounds_path": str(path)}, None)
    differing = np.abs(framewise_displacement(recording.parameters()) - recording.columns[FD]) > 1e-5
    assert differing.sum() == (2 if "test_" in pattern else 0)  # two FD values there contradict the parameters
    assert {name.split("_")[1] for name in recording.columns if name.startswith("compcor_")} == masks


def test_non_steady_frames_are_gathered(data):
    path = data / "formats/fmriprep/nilearn/test-v21_desc-confounds_timeseries.tsv"
    assert np.flatnonzero(read_recording({"confounds_path": str(path)}, None).flag(NON_STEADY)).tolist() == [0, 1, 2]


def test_our_fd_is_that_of_fsl(data):
    files = {"motion_path": "fsl_mcflirt_movpar.txt", "fd_path": "fsl_motion_outliers_fd.txt"}
    recording = read_recording({key: str(data / "formats/fsl" / name) for key, name in files.items()}, "fsl")
    np.testing.assert_allclose(framewise_displacement(recording.parameters()), recording.columns[FD], atol=1e-5)


def test_afni_files_agree_with_each_other(data):
    files = {
        "motion_path": "dfile_rall.1D",
        "rms_path": "motion_sub-002_enorm.1D",
        "outliers_path": "motion_sub-002_censor.1D",
    }
    recording = read_recording({key: str(data / "formats/afni" / name) for key, name in files.items()}, "afni")
    change = np.diff(recording.parameters()[:150], axis=0) * np.repeat([1, 180 / np.pi], 3)
    np.testing.assert_allclose(np.linalg.norm(change, axis=1), recording.columns["rmsd"][1:150], atol=1e-4)
    assert recording.flag(SOURCE_CENSORED).mean() < 0.1


@pytest.mark.parametrize(
    ("column", "name", "motion_format", "frames"),
    [
        ("motion_path", "formats/spm/rp_sub-01_task-auditory_bold.txt", "spm", 84),
        ("motion_path", "formats/afni/dfile.r01.1D", "afni", 150),
        ("rms_path", "formats/hcp/Movement_RelativeRMS.txt", None, 1200),
        ("fd_path", "pumi/fd/bochum-004_FD.txt", None, 199),
    ],
)
def test_other_real_motion_files_are_read(data, column, name, motion_format, frames):
    assert read_recording({column: str(data / name)}, motion_format).frames == frames
