"""The published atlases, served from the real data folder under the names that they have on their hosts."""

import nibabel
import numpy as np
import pandas as pd
import pytest

from fcverse.core.errors import InputError
from fcverse.io.atlases.resolve import atlas_parcels
from fcverse.io.images import parcellate
from plain.images import noise, resolved, save_dtseries

pytestmark = pytest.mark.filterwarnings("ignore:::openpyxl")
SUBCORTEX = {"structure": "subcortex"}


@pytest.fixture
def atlases(data, server):
    server.files = {f"/{path.name}": path.read_bytes() for path in data.glob("atlases/*/*")}
    return data / "atlases"


def table(base, *specs, kind="cifti"):
    return atlas_parcels(resolved(base, *specs, kind=kind))


@pytest.mark.parametrize(
    ("name", "reference"),
    [(f"schaefer{count}_17networks",) * 2 for count in range(100, 1001, 100)]
    + [("gordon", "gordon333"), ("glasser", "glasser360"), ("cabnp", "cabnp718"), ("shen", "shen268")],
)
def test_named_atlases_have_the_reference_centroids_and_networks(atlases, name, reference):
    theirs = pd.read_csv(atlases / "centroids" / f"{reference}.tsv", sep="\t", keep_default_na=False)
    ours = table(atlases, name).query("size > 0")
    assert ours["index"].tolist() == theirs["index"].tolist()
    assert ours.network.tolist() == theirs.network.astype(str).tolist()
    np.testing.assert_allclose(ours[["x", "y", "z"]], theirs[["x", "y", "z"]], atol=0.011)
    lateral = ours[ours.x.abs() > 15]
    assert (lateral.hemisphere == np.where(lateral.x < 0, "L", "R")).all()


@pytest.mark.parametrize("name", ["gordon", "glasser"])
def test_the_volume_and_the_surface_of_an_atlas_agree(atlases, name):
    volume, surface = (table(atlases, name, kind=kind) for kind in ("nifti", "cifti"))
    assert volume[["name", "network", "structure"]].equals(surface[["name", "network", "structure"]])
    assert np.linalg.norm(volume[["x", "y", "z"]] - surface[["x", "y", "z"]], axis=1).mean() < 5


def test_brainnetome_labels_alternate_between_the_hemispheres(atlases):
    parcels = table(atlases, "brainnetome")
    assert (len(parcels), *parcels.name[[0, 1, 209]]) == (210, "A8m_L", "A8m_R", "lsOccG_R")
    assert (parcels.name.str[-1] == np.where(parcels.x < 0, "L", "R")).all()
    assert parcels.y[208] < -70 < 0 < parcels.y[0]


def test_every_other_sample_atlas_is_read(atlases, data):
    def pair(stem):
        return {"path": [f"{stem}.32k.{side}.label.gii" for side in "LR"]}

    def schaefer(count):
        path = f"schaefer/Schaefer2018_{count}Parcels_17Networks_order.dlabel.nii"
        return {"path": path, "labels": f"schaefer/atlas-Schaefer2018v0143_desc-{count}ParcelsAllNetworks_dseg.tsv"}

    cabnp = "cabnp/CortexSubcortex_ColeAnticevic_NetPartition_wSubcorGSR_parcels_LR"
    halfpipe, conte = (
        "../formats/halfpipe/atlas-Schaefer2018Combined_dseg",
        "../formats/cifti/Conte69.parcellations_VGD11b.32k_fs_LR.dlabel.nii",
    )
    samples = [
        (100, pair("schaefer/Schaefer2018_7Networks_100")),
        (200, pair("schaefer/Schaefer2018_7Networks_200")),
        (400, "schaefer/schaefer_space-fsLR_den-32k_desc-400Parcels7Networks_atlas.dlabel.nii"),
        (100, schaefer(100)),
        (718, {"path": f"{cabnp}.dlabel.nii", "labels": f"{cabnp}_LabelKey.txt"}),
        (333, {"path": "gordon/tpl-fsLR_atlas-Gordon_den-32k_dseg.dlabel.nii", "labels": "gordon/gordon_Parcels.xlsx"}),
        (264, {"path": "spheres/power_2011.csv", "radius": 5}),
        (160, {"path": "spheres/dosenbach_2010.csv", "radius": 5}),
        (434, {"path": f"{halfpipe}.nii.gz", "labels": f"{halfpipe}.tsv"}),
        (54, {"path": conte, "map": 1}),
    ]
    for count, spec in samples:
        assert table(atlases, spec, kind="series").name.nunique() == count, spec
    with pytest.raises(InputError, match="holds 3 maps"):
        table(atlases, conte)


def test_atlases_on_64984_59412_and_91282_points_meet_a_91k_scan_by_vertex(atlases, data, tmp_path):
    points = nibabel.load(data / "formats" / "cifti" / "comet_1frame_91k.dtseries.nii").header.get_axis(1)
    place = nibabel.affines.apply_affine(points.affine, points.voxel)
    for side, structure in (("L", "LEFT"), ("R", "RIGHT")):
        mesh = nibabel.load(atlases / "surfaces" / f"S1200.{side}.midthickness_MSMAll.32k_fs_LR.surf.gii")
        here = points.name == f"CIFTI_STRUCTURE_CORTEX_{structure}"
        place[here] = mesh.darrays[0].data[points.vertex[here]]
    values = np.vstack([place.T, noise(2, len(points))]).astype(np.float32)  # the first three frames are x, y and z
    scan = save_dtseries(tmp_path / "s.dtseries.nii", values, points)
    seven = "schaefer/schaefer_space-fsLR_den-32k_desc-200Parcels7Networks_atlas.dlabel.nii"
    specs = [["schaefer200_17networks"], [seven], ["glasser", {"name": "cabnp", "keep": SUBCORTEX}]]
    specs.append(["gordon", {"name": "shen", "keep": SUBCORTEX}])
    joined = [resolved(atlases, *parts, kind="cifti") for parts in specs]
    results = parcellate(scan, joined)

    assert [result.series.shape[1] for result in results] == [200, 200, 360 + 358, 333 + 67]
    for number, millimetres in ((0, 0.5), (2, 0.01), (3, 1.5)):
        centroids = atlas_parcels(joined[number])[["x", "y", "z"]]
        assert np.nanquantile(np.linalg.norm(results[number].series[:3].T - centroids, axis=1), 0.85) < millimetres
    in_17, in_7 = (result.series[0] for result in results[:2])
    assert np.allclose(np.sort(in_17), np.sort(in_7)) and not np.allclose(in_17, in_7)
    with pytest.raises(InputError, match="only the subcortex of CIFTI"):
        parcellate(scan, [resolved(atlases, "shen", kind="cifti")])
