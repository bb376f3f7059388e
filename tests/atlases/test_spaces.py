from pathlib import Path

import nibabel
import numpy as np
import pytest

from fcverse.core.errors import InputError
from fcverse.io.atlases.spaces import Image
from plain.images import parcel_lists, resolved, save_volume

FSL, FMRIPREP = "space-MNI152NLin6Asym_res-2_", "space-MNI152NLin2009cAsym_"


def scans(entities, stated=""):
    return [Image(Path(f"sub-{one}_task-rest_{entities}desc-preproc_bold.nii.gz"), one, stated) for one in "12"]


def notes(folder, name, images, shape=(1, 1, 2), **options):
    save_volume(folder / name, np.ones(shape, np.uint8))
    return " ".join(resolved(folder, {"path": name, **options}, scans=images)[0].notes)


@pytest.mark.parametrize(
    "images",
    [
        scans(""),
        scans("space-T1w_"),
        scans("space-MNIInfant_cohort-2_"),
        scans("space-UNCInfant_"),
        scans("space-dhcpAsym_"),
        scans(FSL, stated="native"),
        [Image(Path("1/T1w/Results/rfMRI_REST1_LR/rfMRI_REST1_LR.nii.gz"), "1")],
    ],
)
def test_an_adult_atlas_is_refused_for_native_and_infant_scans(tmp_path, server, images):
    for name, shape in (("tpl-MNI152NLin6Asym_dseg.nii", (1, 1, 2)), ("known_by_its_grid.nii", (61, 73, 61))):
        with pytest.raises(InputError, match="tissue"):
            notes(tmp_path, name, images, shape)
    (tmp_path / "centres.csv").write_text("x,y,z\n1,2,3\n")
    for spec in ("aal", {"path": "centres.csv", "radius": 4}):
        with pytest.raises(InputError, match="tissue"):
            resolved(tmp_path, spec, scans=images)
    assert server.asked == []


def test_no_one_atlas_serves_several_native_spaces(tmp_path):
    with pytest.raises(InputError, match="own space"):
        notes(tmp_path, "mine.nii", scans("space-T1w_"))
    assert notes(tmp_path, "sub-1_space-T1w_dseg.nii", scans("space-T1w_")[:1]) == ""


def test_an_infant_atlas_serves_its_own_cohort_only(tmp_path):
    infants = scans("space-MNIInfant_cohort-2_res-1_")
    assert notes(tmp_path, "tpl-MNIInfant_cohort-2_dseg.nii", infants) == ""
    assert notes(tmp_path, "mine.nii", infants, space="MNIInfant_cohort-2") == ""
    assert "does not state its space" in notes(tmp_path, "mine.nii", infants)
    for images in (scans("space-MNIInfant_cohort-9_"), scans(FSL)):
        with pytest.raises(InputError, match="wrong tissue"):
            notes(tmp_path, "tpl-MNIInfant_cohort-2_dseg.nii", images)


def test_nibabies_writes_a_cohort_after_a_plus_sign(tmp_path):
    infants = scans("space-MNIInfant+2_res-1_")
    assert notes(tmp_path, "tpl-MNIInfant_cohort-2_dseg.nii", infants) == ""
    assert notes(tmp_path, "tpl-MNIInfant+2_dseg.nii", scans("space-MNIInfant_cohort-2_")) == ""
    assert notes(tmp_path, "mine.nii", infants, space="MNIInfant:cohort-2") == ""
    with pytest.raises(InputError, match="wrong tissue"):
        notes(tmp_path, "tpl-MNIInfant_cohort-1_dseg.nii", infants)


def test_a_mismatch_between_adult_templates_is_stated(tmp_path):
    name = "tpl-MNI152NLin6Asym_atlas-A_dseg.nii"
    assert notes(tmp_path, name, scans(FSL)) == notes(tmp_path, name, scans("", stated="fsLR")) == ""
    assert "is in MNI152NLin6Asym and the scans are in MNI152NLin2009cAsym" in notes(tmp_path, name, scans(FMRIPREP))
    assert "scans do not state their space" in notes(tmp_path, name, [Image(Path("s01.nii.gz"), "1")])


def test_a_named_atlas_comes_in_the_scans_own_template_where_it_can(tmp_path, server):
    def chosen(images, **options):
        parts = resolved(tmp_path, {"name": "schaefer100", **options}, scans=images)
        return parcel_lists(parts)["name"], bool(parts[0].notes)

    volume = save_volume(tmp_path / "v.nii.gz", np.array([[[1]]])).read_bytes()
    server.files = {"FSLMNI152_1mm.nii.gz": volume, "order.txt": b"1\tfsl\t1\t1\t1\t0\n2\tspare\t1\t1\t1\t0\n"}
    assert chosen(scans(FMRIPREP)) == (["fsl"], True)
    server.files |= {"7Networks_dseg.nii.gz": volume, "7Networks_dseg.tsv": b"index\tname\n1\toutdated\n"}
    assert chosen(scans(FMRIPREP)) == (["fsl"], False)
    assert chosen(scans(FSL)) == (["fsl"], False)
    assert chosen(scans(FMRIPREP), space="MNI152NLin6Asym") == (["fsl"], True)


def test_a_tilted_grid_shows_a_native_scan_whose_name_says_nothing(tmp_path):
    turned = nibabel.affines.from_matvec(3 * nibabel.eulerangles.euler2mat(x=0.2))
    images = [Image(save_volume(tmp_path / "rest.nii", np.ones((2, 2, 2, 3)), turned), subject) for subject in "12"]
    with pytest.raises(InputError, match="tilted grid"):
        notes(tmp_path, "tpl-MNI152NLin6Asym_dseg.nii", images)
    assert notes(tmp_path, "mine.nii", images) == ""
