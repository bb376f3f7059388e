import nibabel
import numpy as np
import pandas as pd
import pytest
import scipy.io
from nibabel.cifti2 import BrainModelAxis, ParcelsAxis

from fcverse.core.errors import InputError
from fcverse.io.fc_matrices import read_fc
from fcverse.io.series import SeriesFormat
from fcverse.methods.signals.missing import missing_nodes

NAMES = ["Vis_1", "Vis_2", "None", "Left Amygdala", "insula"]
FORM = SeriesFormat(5, NAMES, ["1", "2", "5", "9", "12"])
SERIES = np.random.default_rng(0).normal(size=(40, 5)) + [1, 2, 0, -2, 1] * np.random.default_rng(1).normal(
    size=(40, 1)
)
R = np.corrcoef(SERIES.T)
EYE = np.eye(5, dtype=bool)
Z = np.arctanh(np.where(EYE, 0, R))
ORDER = [3, 0, 4, 2, 1]


def shuffled(values):
    return pd.DataFrame(values, NAMES, NAMES).iloc[ORDER, ORDER]


def save_pconn(path, values):
    vertices = [(NAMES[at], BrainModelAxis.from_surface([at], 5, "CortexLeft")) for at in ORDER]
    nibabel.Cifti2Image(shuffled(values).to_numpy(), [ParcelsAxis.from_brain_models(vertices)] * 2).to_filename(path)


WRITERS = {
    "a.npy": np.save,
    "a.mat": lambda path, values: scipy.io.savemat(path, {"fc": values, "tr": 2}),
    "a.pconn.nii": save_pconn,
    "sub-1_seg-a_stat-pearsoncorrelation_relmat.tsv": lambda path, values: shuffled(values).to_csv(
        path, sep="\t", index_label="Node", na_rep="n/a"
    ),
    "sub-1_feature-f_desc-correlation_matrix.tsv": lambda path, values: np.savetxt(path, values, delimiter="\t"),
    "header.csv": lambda path, values: shuffled(values).to_csv(path, index=False, na_rep="NA"),
    "counted.csv": lambda path, values: pd.DataFrame(values).to_csv(path),
    "rows_sorted.csv": lambda path, values: shuffled(values).replace(np.inf, 0).sort_index().to_csv(path),
    "upper.txt": lambda path, values: np.savetxt(path, np.triu(values)),
    "lower.npy": lambda path, values: np.save(path, np.where(np.tri(5), values, np.nan)),
    "german.csv": lambda path, values: shuffled(values).to_csv(path, sep=";", decimal=","),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (R, "r"),
        (np.where(EYE, 0, R), "r"),
        (np.where(EYE, np.linspace(0.1, 0.4, 5), R), "r"),
        (Z, "z"),
        (np.where(EYE, np.inf, Z), "z"),
        (np.where(EYE, np.nan, Z), "z"),
    ],
)
def test_every_form_gives_the_same_r(tmp_path, name, values, scale):
    WRITERS[name](tmp_path / name, values)
    np.testing.assert_allclose(read_fc(tmp_path / name, FORM, scale).values, R, atol=1e-12)


@pytest.mark.parametrize("filling", [np.nan, 0])
def test_an_empty_parcel_is_missing_and_never_r_0(tmp_path, filling):
    values = R.copy()
    values[2] = values[:, 2] = filling
    np.save(tmp_path / "a.npy", values)
    assert np.flatnonzero(missing_nodes(read_fc(tmp_path / "a.npy", FORM, "r").values)).tolist() == [2]


@pytest.mark.parametrize(
    ("values", "scale", "message"),
    [
        (2 * Z, "r", "cannot be r"),
        (np.where(EYE, np.inf, Z / 2), "r", "cannot be r"),
        (np.where(EYE, 7.254, Z / 2), "r", "cannot be r"),
        (R, "z", "are those of r"),
        (np.cov(SERIES.T), "z", "covariance"),
        (np.cov(SERIES.T / 10), "r", "covariance"),
        (np.cov(SERIES.T * 10), "z", "covariance"),
        (R + np.triu(R, 1) / 10, "r", "not symmetric; row 1, column 2"),
        (SERIES, "r", "give it as `path`"),
        (R[:4, :4], "r", "has 4 rows, but the parcellation has 5"),
        (np.eye(5), "r", "every edge is 0"),
    ],
)
def test_values_that_contradict_the_study_are_refused(tmp_path, values, scale, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=message):
        read_fc(tmp_path / "a.npy", FORM, scale)
