import pandas as pd
import pytest

from fcverse.core.errors import InputError
from fcverse.io.derivatives.abide import fetch_abide, scan_tr
from plain.derivatives import abide_files

ONE = "/Outputs/cpac/nofilt_global/rois_aal/Pitt_0050003_rois_aal.1D"


@pytest.fixture
def host(server):
    server.files = abide_files()
    return server


def check_files(host, out):
    scans = pd.read_csv(out / "scans.tsv", sep="\t")
    for row in scans.itertuples():
        path = out / row.path
        assert path.read_bytes() == host.files[f"/Outputs/cpac/{row.denoise}/rois_aal/{path.name}"]
    return scans


def test_each_variant_is_a_level_and_each_site_has_its_tr(host, tmp_path):
    assert "11 subjects of 2 site" in fetch_abide(tmp_path, url=host.url)
    scans = check_files(host, tmp_path)
    assert scans.groupby("tr").size().to_dict() == {1.5: 6 * 4, 3.0: 5 * 4}
    with pytest.raises(InputError, match="left as it is"):
        fetch_abide(tmp_path, url=host.url)


def test_a_cut_off_download_writes_no_study_and_is_resumed(host, tmp_path):
    host.cut = {ONE}
    with pytest.raises(InputError, match="resumes"):
        fetch_abide(tmp_path, url=host.url, site=["pitt"])
    assert not (tmp_path / "study.yaml").exists()
    host.cut = set()
    fetch_abide(tmp_path, url=host.url, site=["pitt"])
    assert len(check_files(host, tmp_path)) == 24
    assert set(host.asked) - {path for path in host.asked if host.asked.count(path) == 1} == {ONE}


def test_a_subject_whose_file_the_host_lacks_is_named(host, tmp_path):
    del host.files[ONE]
    summary = fetch_abide(tmp_path, url=host.url, variant=["filt_global", "nofilt_global"], quality_checked=False)
    assert "lacks a file: 50003" in summary and check_files(host, tmp_path).subject.nunique() == 11


def test_a_mistyped_choice_downloads_nothing(host, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'cc200'"):
        fetch_abide(tmp_path, atlas=["cc20"], url=host.url)
    assert host.asked == []


def test_the_real_phenotypic_file_and_the_trs_of_its_sites(host, tmp_path, data):
    real = data / "abide"
    host.files = {"preprocessed1.csv": (real / "Phenotypic_V1_0b_preprocessed1.csv").read_bytes()}
    host.files["_rois_aal.1D"] = next(data.glob("formats/abide_1D/*/*aal.1D")).read_bytes()
    fetch_abide(tmp_path, url=host.url, variant=["filt_global"], site=["NYU"], subjects=3)
    ours, theirs = (pd.read_csv(folder / "participants.tsv", sep="\t") for folder in (tmp_path, real))
    assert len(ours.merge(theirs)) == 3
    scans = pd.read_csv(real / "scans.tsv", sep="\t").merge(theirs)
    files = pd.read_csv(real / "Phenotypic_V1_0b_preprocessed1.csv", index_col="SUB_ID").FILE_ID[scans.subject]
    assert list(map(scan_tr, scans.site, files)) == scans.tr.tolist()


def test_the_two_protocols_of_one_site_have_their_own_trs(host, tmp_path):
    def renamed(text):
        for number in range(1, 7):
            text = text.replace(f"Pitt_005000{number}", f"CMU_{'ab'[number > 4]}_005000{number}")
        return text.replace("PITT", "CMU")

    host.files = {renamed(name): renamed(content.decode()).encode() for name, content in host.files.items()}
    fetch_abide(tmp_path, url=host.url, site=["CMU"], variant=["filt_global"])
    assert check_files(host, tmp_path).tr.tolist() == [2, 2, 2, 2, 1.5, 1.5]
