import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fcverse.core.errors import InputError
from fcverse.io.recordings import MOTION_FORMATS, read_motion, read_recording
from fcverse.methods.signals.motion import summarise
from fcverse.methods.signals.recording import FD, NON_STEADY, PARAMETERS, SOURCE_CENSORED, framewise_displacement
from fcverse.methods.signals.registry import Respiration
from plain.damage import damaged

CASES = Path(__file__).parent / "cases"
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


def spoiled(trace, value):
    return np.where(np.arange(60) == 30, value, trace)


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
        ("spm", {"motion_path": np.where(MOTION[4, 2] == MOTION, np.nan, MOTION)}, "row 5, column 3"),
        ("spm", {"motion_path": MOTION, "fd_path": TRUE_FD[:50]}, "has 50 rows, but .* has 60"),
        ("spm", {"motion_path": MOTION, "fd_path": TRUE_FD[:59]}, "has 59 rows"),
        (None, {"confounds_path": MOTION}, "has no header"),
        (None, {"confounds_path": confounds(rot_x=np.degrees(RADIANS[:, 0]))}, "in radians, the head turns by"),
        (None, {"confounds_path": confounds(**{FD: spoiled(TRUE_FD, -999)})}, "line 32, column 'framewise_d"),
        (None, {"confounds_path": confounds(**{FD: spoiled(TRUE_FD, 999)})}, "such as -999"),
        (None, {"confounds_path": confounds(**{FD: spoiled(TRUE_FD, -1)})}, "negative at frame 31"),
        (None, {"confounds_path": confounds(**{FD: spoiled(TRUE_FD, 500)})}, "further than a head can move"),
        (None, {"confounds_path": confounds(trans_y=spoiled(MM[:, 1], -9999))}, "column 'trans_y'"),
        (None, {"confounds_path": confounds(trans_y=spoiled(MM[:, 1], 77))}, "the head shifts by"),
        (None, {"confounds_path": confounds(csf=spoiled(MM[:, 1] + 800, -999))}, "column 'csf'"),
        (None, {"confounds_path": confounds(dvars=spoiled(TRUE_FD + 20, -1))}, "dvars is negative"),
        (None, {"confounds_path": confounds(csf=spoiled(MM[:, 1], np.inf))}, "too large"),
        (None, {"confounds_path": confounds(rotx=1.0, RotX_=1.0, rot_x_degrees=1.0).drop(columns="rot_x")}, "several"),
        ("spm", {"motion_path": np.column_stack([spoiled(MM[:, 0], -999), MOTION[:, 1:]])}, "row 31, column 1"),
        ("spm", {"motion_path": np.full((60, 6), -999)}, "row 1, column 1"),
        ("spm", {"motion_path": np.zeros((60, 6))}, "no head is that still"),
        (None, {"fd_path": spoiled(TRUE_FD, 9999)}, "value 31 is missing"),
        (None, {"rms_path": np.full(60, -999)}, "value 2 is missing"),
        (None, {"fd_path": pd.DataFrame({FD: [0, 1, 0]})}, "as `outliers_path`"),
        (None, {"fd_path": pd.DataFrame({FD: ["about 0.2", 0.1, 0.3]})}, "neither a number nor a name"),
        (None, {"confounds_path": confounds(global_signal=-999)}, "line 2, column 'global_signal'"),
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


def as_written(motion, tool):
    mm, radians = motion[:, :3], motion[:, 3:]
    return {
        "spm": ("rp_run.txt", motion),
        "fsl": ("run.par", np.column_stack([radians, mm])),
        "hcp": ("Movement_Regressors.txt", np.column_stack([mm, np.degrees(radians)])),
        "afni": ("dfile.r01.1D", np.column_stack([np.degrees(radians)[:, [2, 0, 1]], mm[:, [2, 0, 1]]])),
    }[tool]


def formats_that_pass(path):
    passed = []
    for motion_format in MOTION_FORMATS:
        try:
            read_motion({"motion_path": path}, motion_format)
        except InputError as error:
            assert "`motion_format`" in str(error)
        else:
            passed.append(motion_format)
    return passed


@pytest.mark.parametrize("tool", MOTION_FORMATS)
@pytest.mark.parametrize(("size", "turning"), [(0.02, 0.2), (0.02, 2), (1, 1), (5, 0.2), (5, 2)])
def test_only_the_right_format_passes_however_much_the_head_moves(tmp_path, tool, size, turning):
    name, values = as_written(MOTION * size * np.repeat([1, turning], 3), tool)
    np.savetxt(tmp_path / name, values)
    assert formats_that_pass(tmp_path / name) == [tool]


@pytest.mark.parametrize("name", ["spm/rp_*.txt", "fsl/*movpar.txt", "afni/dfile.r01.1D"])
def test_only_the_right_format_passes_for_real_files(data, name):
    assert formats_that_pass(next((data / "formats").glob(name))) == [name.partition("/")[0]]


def test_six_columns_of_degrees_whose_order_nothing_shows_get_a_note(read):
    assert "AFNI's" in read("hcp", motion_path=AFNI).notes[0]
    assert not read("hcp", motion_path=np.column_stack([MM, np.degrees(RADIANS), MOTION])).notes


OLD = ["X", "Y", "Z", "RotX", "RotY", "RotZ"]
ABCD = [f"trans_{axis}_mm" for axis in "xyz"] + [f"rot_{axis}_degrees" for axis in "xyz"]


@pytest.mark.parametrize("size", [0.05, 1])
@pytest.mark.parametrize(
    ("names", "degrees", "column", "motion_format"),
    [
        (OLD, False, "confounds_path", None),
        (OLD, True, "confounds_path", None),
        (OLD, True, "motion_path", "hcp"),
        (ABCD, True, "confounds_path", None),
        (["dL", "dP", "dS", "pitch", "yaw", "roll"], True, "motion_path", "afni"),
        (PARAMETERS, True, "confounds_path", "hcp"),
        (PARAMETERS, False, "motion_path", "fsl"),
        ([f"{name}_hash-1a2b+3c4d" for name in PARAMETERS], False, "confounds_path", None),
    ],
)
def test_named_rotations_give_the_same_motion_in_either_unit(read, size, names, degrees, column, motion_format):
    values = size * np.column_stack([MM, np.degrees(RADIANS) if degrees else RADIANS])
    recording = read(motion_format, **{column: pd.DataFrame(values, columns=names).iloc[:, ::-1]})
    np.testing.assert_allclose(recording.parameters(), size * MOTION)


def test_degrees_under_fmripreps_names_are_refused_unless_the_tables_own_fd_shows_them(read):
    small = pd.DataFrame(np.column_stack([MM, np.degrees(RADIANS)]) / 20, columns=PARAMETERS)
    with pytest.raises(InputError, match="hcp for degrees"):
        read(confounds_path=small)
    np.testing.assert_allclose(read(confounds_path=small.assign(**{FD: TRUE_FD / 20})).parameters(), MOTION / 20)


def fd_for_radius(motion, radius):
    steps = np.abs(np.diff(motion, axis=0, prepend=motion[:1]))
    return steps[:, :3].sum(axis=1) + radius * steps[:, 3:].sum(axis=1)


@pytest.mark.parametrize("radius", [3, 5, 9, 35, 50, 80])
@pytest.mark.parametrize("names", [PARAMETERS, OLD])
@pytest.mark.parametrize(("degrees", "right", "wrong"), [(False, "spm", "hcp"), (True, "afni", "fsl")])
def test_a_head_of_any_size_keeps_its_unit_and_a_stated_one_is_never_overruled(
    read, radius, names, degrees, right, wrong
):
    values = np.column_stack([MM, np.degrees(RADIANS) if degrees else RADIANS])
    table = pd.DataFrame(values, columns=names).assign(**{FD: fd_for_radius(MOTION, radius)}).round(6)
    for stated in (right, None):
        np.testing.assert_allclose(read(stated, confounds_path=table).parameters(), MOTION, atol=1e-6)
    with pytest.raises(InputError, match=f"`motion_format` {wrong} means .* by the table's own FD"):
        read(wrong, confounds_path=table)


def test_a_stated_unit_that_the_names_or_the_values_contradict_is_refused(read):
    with pytest.raises(InputError, match="by the table's names they are in degrees"):
        read("spm", confounds_path=pd.DataFrame(MOTION, columns=ABCD))
    with pytest.raises(InputError, match="spm for radians"):
        read("hcp", confounds_path=confounds().drop(columns=FD))


def test_a_rodents_table():
    recording = read_recording({"confounds_path": CASES / "small-head-radius" / "c0.tsv"}, "spm")
    assert np.ptp(recording.columns["rot_x"]) == pytest.approx(0.00924, abs=5e-6) and not recording.notes


def test_a_very_still_head_passes_with_a_note_and_only_in_its_own_format(tmp_path):
    path = CASES / "still-head-refused" / "s1.par"
    recording = read_recording({"motion_path": path}, "fsl")
    assert summarise(recording, 2.0, Respiration())["mean_fd"] == pytest.approx(0.0357, abs=5e-5)
    assert "so still" in recording.notes[0] and formats_that_pass(path) == ["fsl"]
    np.savetxt(tmp_path / "rp_run.txt", recording.parameters())
    assert formats_that_pass(tmp_path / "rp_run.txt") == ["spm"]
    pd.DataFrame(recording.parameters(), columns=PARAMETERS).to_csv(tmp_path / "run.tsv", sep="\t", index=False)
    named = read_recording({"confounds_path": tmp_path / "run.tsv"}, None)
    np.testing.assert_allclose(named.parameters(), recording.parameters())
    assert named.notes == recording.notes


def test_mcflirts_translations_may_stick_too(tmp_path):
    np.savetxt(tmp_path / "run.par", np.column_stack([RADIANS, MM / 30]) / 5)
    assert "so still" in read_recording({"motion_path": tmp_path / "run.par"}, "fsl").notes[0]


def test_stillness_excuses_neither_a_stray_value_nor_twelve_columns_of_radians(read):
    with pytest.raises(InputError, match="look for a stray value"):
        read("spm", motion_path=np.column_stack([spoiled(MM[:, 0] / 10, 40), MOTION[:, 1:] / 10]))
    with pytest.raises(InputError, match="first six columns fit spm"):
        read("hcp", motion_path=np.column_stack([MOTION, MOTION]))


def test_a_unit_that_the_data_leave_open_is_asked_for(read):
    table = pd.DataFrame(MOTION * np.repeat([1, 5], 3), columns=OLD)
    with pytest.raises(InputError, match="could be radians or degrees"):
        read(confounds_path=table)
    np.testing.assert_allclose(read("spm", confounds_path=table).parameters(), table)


def test_cpacs_regressors_below_their_comments(tmp_path):
    table = pd.DataFrame(np.column_stack([MM, np.degrees(RADIANS)]), columns=OLD).assign(GlobalSignalMean0=MM[:, 0])
    body = table[["RotY", "RotX", "RotZ", "Y", "X", "Z", "GlobalSignalMean0"]].to_csv(sep="\t", index=False)
    (tmp_path / "regressors.1D").write_text("# C-PAC 1.8\n# Nuisance regressors:\n# " + body)
    recording = read_recording({"confounds_path": tmp_path / "regressors.1D"}, None)
    np.testing.assert_allclose(recording.trace(FD), TRUE_FD)
    assert "global_signal" in recording.columns and "degrees" in recording.notes[0]


def test_a_code_in_the_first_frame_or_a_signal_that_passes_999_is_no_fault(read):
    signal = np.arange(970.0, 1030)
    recording = read(
        confounds_path=confounds(**{FD: np.r_[-999, TRUE_FD[1:]]}, csf=signal, pulse=spoiled(signal, -999))
    )
    np.testing.assert_allclose(recording.columns[FD], TRUE_FD)
    assert recording.columns["csf"].tolist() == signal.tolist() and np.isnan(recording.columns["pulse"][30])


def test_hashed_outlier_flags(read):
    flags = (TRUE_FD > 0.6).astype(int)
    recording = read(outliers_path=pd.DataFrame({f"{FD}_hash-1a2b": flags}))
    np.testing.assert_array_equal(recording.flag(SOURCE_CENSORED), flags)


def test_the_six_components_from_before_sidecars_are_of_the_combined_mask(read):
    table = confounds(**{f"a_comp_cor_0{number}": MM[:, 0] for number in range(6)})
    assert sum(name.startswith("compcor_combined") for name in read(confounds_path=table).columns) == 6


@pytest.mark.parametrize(
    ("name", "further", "sidecar", "filtered"),
    [
        ("sub-1_desc-filtered_motion", {}, {}, True),
        ("sub-1_motion", {}, {"rot_x": {"SoftwareFilters": {"Notch filter": {}}}}, True),
        ("sub-1_motion", {f"{FD}_filtered": 0.1}, {"rot_x_filtered": {"SoftwareFilters": {"Notch filter": {}}}}, False),
        ("sub-1_motion", {}, {}, False),
    ],
)
def test_motion_that_xcpd_filtered_is_not_filtered_again(tmp_path, name, further, sidecar, filtered):
    confounds(**further).to_csv(tmp_path / f"{name}.tsv", sep="\t", index=False, na_rep="n/a")
    (tmp_path / f"{name}.json").write_text(json.dumps(sidecar))
    recording = read_recording({"confounds_path": tmp_path / f"{name}.tsv"}, None)
    summary = summarise(recording, 0.8, Respiration())
    assert (summary["mean_filtered_fd"] == summary["mean_fd"]) == bool(recording.notes) == filtered


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv(index=False, na_rep="NA"),
        lambda table: table.to_csv(sep=";", decimal=",", index=False),
        lambda table: "Run 1\n\n" + table.rename(columns=str.upper).to_csv(sep="\t", index=False) + "\n\n",
        lambda table: table.to_csv(sep=" ", index=False, na_rep="NaN", lineterminator="\r\n"),
        lambda table: table.to_csv(sep="\t", na_rep="n/a"),
    ],
)
def test_a_table_saved_another_way_gives_the_same_traces(read, tmp_path, save):
    table = confounds(csf=MM[:, 0] + 500, csf_power2=1.0)
    clean = read(confounds_path=table)
    (tmp_path / "other.csv").write_bytes(save(table).encode("utf-16"))
    np.testing.assert_equal(read_recording({"confounds_path": tmp_path / "other.csv"}, None).columns, clean.columns)
    motion = {name: trace for name, trace in clean.columns.items() if name != "csf"}
    for name in ("other.csv", "confounds_path.tsv"):
        np.testing.assert_equal(read_motion({"confounds_path": tmp_path / name}, None).columns, motion)


SAMPLES = {
    "confounds_path": confounds(csf=MM[:, 0], a_comp_cor_00=1.0)[:12].round(5).to_csv(sep="\t", index=False),
    "motion_path": pd.DataFrame(MOTION[:12]).round(5).to_csv(sep=" ", index=False, header=False),
    "fd_path": pd.Series(TRUE_FD[:12]).round(3).to_csv(index=False, header=False),
    "outliers_path": "censored\n0\n1\n0\n0\n",
}


@pytest.mark.parametrize("column", SAMPLES)
@settings(max_examples=150)
@given(st.data())
def test_a_damaged_file_gives_possible_motion_or_a_message(tmp_path, column, draws):
    (path := tmp_path / "run.tsv").write_bytes(draws.draw(damaged(SAMPLES[column].encode())))
    try:
        summary = summarise(read_recording({column: path}, "spm"), 2.0, Respiration())
    except InputError as error:
        assert "run.tsv" in str(error)
    else:
        assert all(0 <= value < 100 for value in summary.values())
