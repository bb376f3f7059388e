import numpy as np
import pandas as pd
import pytest

from fcverse.core.errors import InputError
from fcverse.io.simulation.cohort import simulate_cohort, write_series


def edges(series):
    return np.corrcoef(series.T)[np.triu_indices(series.shape[1], 1)]


def without_global(series):
    design = np.column_stack([np.ones(len(series)), series.mean(axis=1)])
    return series - design @ np.linalg.lstsq(design, series)[0]


def correlate(values, columns):
    return np.corrcoef(values, columns.T)[0, 1:]


def qcfc(cohort, clean=lambda series: series):
    scans = list(cohort.scans())
    fc = np.array([edges(clean(scan.series.astype(float))) for scan in scans])
    return correlate([scan.mean_fd for scan in scans], fc)


def test_a_scan_depends_on_its_seed_and_not_on_the_size_of_the_cohort():
    scan = simulate_cohort(subjects=3).scan(2, 1, 0).series
    assert np.array_equal(scan, simulate_cohort(subjects=9).scan(2, 1, 0).series)
    assert not np.allclose(scan, simulate_cohort(subjects=3, seed=1).scan(2, 1, 0).series)


def test_a_long_scan_gives_the_true_fc_and_its_networks():
    cohort = simulate_cohort(parcels=24, frames=40_000, artifact=0)
    fc = np.corrcoef(cohort.scan(0, 0, 0).series.T)
    assert np.abs(fc - cohort.true_fc(0, 0)).max() < 0.03
    same = cohort.networks[:, None] == cohort.networks
    assert fc[same & ~np.eye(24, dtype=bool)].mean() > fc[~same].mean() + 0.3


@pytest.mark.parametrize(("subject_sd", "fisher"), [(0.06, False), (0.2, True)])
def test_the_series_have_the_planted_icc(subject_sd, fisher):
    cohort = simulate_cohort(300, 2, 1, parcels=16, frames=300, artifact=0, subject_sd=subject_sd)
    fc = np.array([edges(scan.series) for scan in cohort.scans()]).reshape(300, 2, -1)
    fc = np.arctanh(fc) if fisher else fc
    between, within = 2 * fc.mean(axis=1).var(axis=0, ddof=1), fc.var(axis=1, ddof=1).mean(axis=0)
    icc = (between - within) / (between + within)
    assert icc.mean() == pytest.approx(cohort.planted_icc(fisher).mean(), abs=0.02)


def test_motion_adds_an_artifact_that_falls_with_distance_and_that_gsr_lowers():
    cohort = simulate_cohort(150, 1, 1, parcels=40, frames=200)
    raw, cleaned = qcfc(cohort), qcfc(cohort, without_global)
    first, second = np.triu_indices(40, 1)
    distance = np.linalg.norm(cohort.centroids[first] - cohort.centroids[second], axis=1)
    assert np.median(np.abs(raw)) > 2 * np.median(np.abs(cleaned))
    assert np.corrcoef(distance, cleaned)[0, 1] < -0.2


def test_without_the_artifact_motion_is_unrelated_to_fc():
    r = qcfc(simulate_cohort(150, 1, 1, parcels=40, frames=200, artifact=0))
    assert 0.02 < np.mean(np.abs(r) > 0.1603) < 0.08  # the r of p = 0.05 with 150 subjects


def test_motion_is_a_stable_trait():
    fd = np.array([scan.mean_fd for scan in simulate_cohort(60, 2, 1, parcels=4).scans()]).reshape(60, 2)
    assert np.corrcoef(fd.T)[0, 1] > 0.7
    assert 0.1 < np.median(fd) < 0.2


def test_the_trait_is_in_the_planted_edges():
    cohort = simulate_cohort(80, 1, 1, parcels=32, artifact=0)
    r = correlate(cohort.participant_table().trait, np.array([edges(s.series) for s in cohort.scans()]))
    planted = np.isin(np.triu_indices(32, 1), cohort.trait_parcels).all(axis=0)
    assert r[planted].min() > r[~planted].max()


def test_the_written_cohort_is_labelled_and_its_files_agree(tmp_path):
    cohort = simulate_cohort(2, 2, 1, parcels=12, frames=50)
    scans = pd.read_csv(write_series(cohort, tmp_path), sep="\t")
    confounds = pd.read_csv(tmp_path / scans.confounds_path[3], sep="\t")
    assert np.array_equal(np.load(tmp_path / scans.path[3]), cohort.scan(1, 1, 0).series)
    assert confounds.framewise_displacement.mean() == pytest.approx(scans.mean_fd[3], abs=1e-6)
    assert len(pd.read_csv(tmp_path / "parcels.tsv", sep="\t")) == 12
    assert "SIMULATED" in (tmp_path / "SIMULATED.txt").read_text()


def test_a_cohort_too_small_is_refused():
    with pytest.raises(InputError, match="parcels is 2"):
        simulate_cohort(parcels=2)
