"""`init --pattern`, and the tables that `init` finds beside the scans."""

import numpy as np
import pytest

from fcverse.core.errors import InputError
from fcverse.io.derivatives.init import init_study
from fcverse.io.simulation.cohort import simulate_cohort
from plain.derivatives import start
from plain.images import noise, save_volume

SERIES = "{subject}/timeseries_{parcellation}.csv"


@pytest.fixture
def folder(tmp_path):
    for subject in ("001", "002", "010"):
        (own := tmp_path / "my [lab]" / subject).mkdir(parents=True)
        for name, parcels in (("aal", 116), ("own", 5)):
            np.savetxt(own / f"timeseries_{name}.csv", noise(30, parcels), delimiter=",")
        (own / "._timeseries_own.csv").write_bytes(b"\0")
        np.savetxt(own / "rp.txt", noise(12, 6))
    return tmp_path / "my [lab]"


def test_fields_become_columns_and_companion_files_find_their_scans(folder, tmp_path):
    (folder / "010" / "rp.txt").unlink()
    patterns = [SERIES, "motion_path={subject}/rp.txt"]
    summary, scans, study = start(
        [folder], tmp_path / "out", pattern=patterns, tr=2.5, motion_format="spm", atlas=["aal"]
    )
    assert scans.subject.tolist() == ["001", "001", "002", "002", "010", "010"] and set(scans.tr) == {"2.5"}
    assert (
        scans.motion_path.fillna("/none/").str.split("/").str[-2].tolist() == ["001"] * 2 + ["002"] * 2 + ["none"] * 2
    )
    assert study["parcellations"] == {"aal": {"atlas": "aal"}, "own": {}} and study["motion"] == "mean_fd"
    assert "No motion was found for 2" in summary and study["grid"]["denoise"] == ["none", "gsr"]


def test_any_scan_column_can_be_a_field(tmp_path):
    for site, subject, tr in (("NYU", "a_1", "2"), ("Max_Mun", "b_2", "0.72")):
        (own := tmp_path / "d" / site / "deep" / "er" / subject).mkdir(parents=True)
        for name in ("ses-1_gsr", "ses-1_fix_gsr", "ses-2_fix_gsr"):
            np.save(own / f"{subject}_{name}_TR{tr}_v3.npy", noise(12, 5))
    (own / "other_ses-3_gsr_TR2_v3.npy").touch()
    pattern = "{site}/**/{subject}/{subject}_ses-{session,[0-9]{1,2}}_{denoise}_TR{tr,[0-9.]+}_*.npy"
    _, scans, study = start([tmp_path / "d"], tmp_path / "out", pattern=[pattern])
    assert scans[["subject", "site", "tr"]][::3].to_numpy().tolist() == [
        ["a_1", "NYU", "2.0"],
        ["b_2", "Max_Mun", "0.72"],
    ]
    assert scans.session.tolist() == ["1", "1", "2"] * 2 and study["grid"]["denoise"] == ["fix_gsr", "supplied_gsr"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pattern": ["*/timeseries_aal.csv"]}, "has the field {subject}"),
        ({"pattern": ["{subject}/series.csv"]}, "no file in .* matches. One of its files is"),
        ({"pattern": ["{subject}/timeseries_*.csv"]}, "are the same scan. Give the pattern a field"),
        ({"pattern": ["{subject}/{task}{run}.csv"]}, "could be 't' or"),
        ({"pattern": ["{subject,[}/a.csv"]}, "not understood"),
        ({"pattern": [SERIES, "confound_path={subject}/rp.txt"]}, "Did you mean 'confounds_path'"),
        ({"pattern": [SERIES, "motion_path={subject}/rp.txt"]}, "--motion-format must say"),
        ({"pattern": [SERIES, "fd_path={subject}/*_{kind}.csv"]}, "none of the matching scans"),
        ({"pattern": [SERIES], "tr": None}, "Give it with --tr"),
        ({"pattern": [SERIES], "matrix_scale": "r"}, "is for FC matrices"),
        ({}, "--pattern"),
    ],
)
def test_a_pattern_that_leaves_doubt_is_refused(folder, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        init_study([folder], tmp_path / "out", **{"tr": 2} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("start_of_pattern", ["", "matrix_path="])
def test_matrices_need_their_scale_stated_and_no_tr(folder, tmp_path, start_of_pattern):
    for own in folder.iterdir():
        np.savetxt(own / "fc_partial.txt", np.corrcoef(noise(5, 12)))
    pattern = [start_of_pattern + "{subject}/fc_{estimator}.txt"]
    with pytest.raises(InputError, match="--matrix-scale"):
        init_study([folder], tmp_path / "out", pattern=pattern)
    _, scans, study = start([folder], tmp_path / "out", pattern=pattern, matrix_scale="z")
    assert scans.columns.tolist() == ["subject", "parcellation", "estimator", "matrix_path", "matrix_scale"]
    assert (study["grid"]["estimator"], study["grid"]["denoise"]) == (["partial"], ["none"])


def test_images_with_an_atlas_beside_them_and_their_space_stated(folder, tmp_path):
    for own in list(folder.iterdir()):
        save_volume(own / "rest.nii.gz", noise(2, 2, 2, 5), tr=2)
    save_volume(folder / "my_atlas.nii.gz", np.arange(8).reshape(2, 2, 2))
    _, scans, study = start([folder], tmp_path / "out", pattern=["{subject}/rest.nii.gz"], space="MNI152NLin6Asym")
    assert set(scans.space) == {"MNI152NLin6Asym"} and list(study["parcellations"]) == ["my_atlas"]


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("participants.csv", "participant_id,age\nsub-001,20\nsub-002,30\n", None),
        ("Phenotypic_V1.csv", "age,SUB_ID\n1,1\n2,2\n10,10\n", "sub_id"),
        ("phenotype/demographics.tsv", "code\tage\n001\t20\n002\t30\n010\t40\n", "code"),
        ("cohort 2024.csv", "Subject;age\n001;20\n002;30\n010;40\n", None),
    ],
)
def test_the_participants_table_and_a_parcel_table_in_the_folder_are_found(folder, tmp_path, name, text, column):
    (folder / "phenotype").mkdir()
    (folder / name).write_text(text)
    (folder / "regions.csv").write_text("id,name\n" + "".join(f"{number},r{number}\n" for number in range(1, 6)))
    (folder / "notes.txt").write_text("anything")
    summary, _, study = start([folder], tmp_path / "out", pattern=[SERIES], tr=2)
    assert (study["participants"], study.get("subject_column")) == (str(folder / name), column)
    assert study["parcellations"] == {"aal": {}, "own": {"parcels": str(folder / "regions.csv")}}
    assert "Nothing describes the parcels of 'aal'" in summary


def test_two_tables_that_fit_the_parcels_are_not_chosen_between(folder, tmp_path):
    for name in ("labels_7.txt", "labels_17.txt"):
        (folder / name).write_text("a\nb\nc\nd\ne\n")
    (folder / "participants.tsv").write_text("subject\tage\nx\t1\ny\t2\n")
    summary, _, study = start([folder], tmp_path / "out", pattern=[SERIES], tr=2)
    assert study["parcellations"]["own"] == {} and "all fit the parcels of 'own'" in summary
    assert "participants" not in study and "does not list these subjects" in summary


def test_a_table_with_as_many_rows_as_the_series_have_frames_is_not_theirs(tmp_path):
    series = simulate_cohort(parcels=116, frames=200).scan(0, 0, 0).series
    np.savetxt(tmp_path / "s1.csv", series - series.mean(axis=0), delimiter=",")
    (tmp_path / "cc200_labels.csv").write_text("name\n" + "".join(f"area{number}\n" for number in range(200)))
    assert start([tmp_path], tmp_path / "out", pattern=["s{subject}.csv"], tr=2)[2]["parcellations"] == {"parcels": {}}
    with pytest.raises(InputError, match=r"has 200 parcels, but .* has 116"):
        init_study([tmp_path], tmp_path / "again", pattern=["s{subject}.csv"], tr=2, atlas=["schaefer200"])
