"""TemplateFlow's copies of the Schaefer atlas get their authors' names, whatever their own numbers."""

from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

from fcverse.core.errors import InputError
from fcverse.io.atlases.labels import outdated_names, read_label_file
from fcverse.io.atlases.reordering import reordered
from fcverse.io.atlases.resolve import atlas_parcels
from fcverse.io.atlases.spaces import Image
from fcverse.io.images import parcellate
from plain.images import resolved, save_volume

SCANS = [Image(Path(f"sub-{one}_space-MNI152NLin2009cAsym_desc-preproc_bold.nii.gz"), one) for one in "12"]


def serve(server, folder, parcels, networks):
    """Each voxel is a parcel. Returns the authors' names, and where each lies in TemplateFlow's space.

    As on the real hosts, TemplateFlow's tables are outdated, and so is its order for 17 networks from 500 parcels up.
    """
    random = np.random.default_rng(parcels)
    seven = np.arange(1, parcels + 1).reshape(10, 10, -1)
    authors = {7: seven, 17: random.permutation(seven.ravel()).reshape(seven.shape)}
    outdated = authors | ({17: np.roll(authors[17], 1)} if parcels >= 500 else {})
    names = [f"{networks}Networks_LH_Limbic{'AB'[index % 2]}_OFC_{index}" for index in range(1, parcels + 1)]
    server.files = {
        "order.txt": "".join(f"{index}\t{name}\t1\t1\t1\t0\n" for index, name in enumerate(names, 1)).encode(),
        "dseg.tsv": "".join(["index\tname\n", *(f"{index}\told_{index}\n" for index in seven.ravel())]).encode(),
    }
    for count in (7, 17):
        own = save_volume(folder / "authors.nii.gz", authors[count]).read_bytes()
        copy = save_volume(folder / "copy.nii.gz", outdated[count][::-1]).read_bytes()
        server.files |= {f"_{count}Networks_order_FSLMNI152_1mm.nii.gz": own, f"s{count}Networks_dseg.nii.gz": copy}
    return names, authors[networks][::-1]


@pytest.mark.parametrize("networks", [7, 17])
@pytest.mark.parametrize("parcels", range(100, 1001, 100))
def test_each_name_gets_its_own_voxels(tmp_path, server, parcels, networks):
    names, truth = serve(server, tmp_path, parcels, networks)
    parts = resolved(tmp_path, f"schaefer{parcels}_{networks}networks", scans=SCANS)
    table = atlas_parcels(parts)
    assert table.name.tolist() == names and set(table.network) == {"LimbicA", "LimbicB"}
    assert bool(parts[0].notes) == (parcels in (700, 900))
    truth = truth[::-1] if parts[0].notes else truth
    scan = save_volume(tmp_path / "scan.nii", np.stack([truth, truth + 1], axis=-1))
    assert parcellate(scan, [parts])[0].series[0].tolist() == list(range(1, parcels + 1))


@pytest.mark.parametrize("lacking", ["s7Networks_dseg.nii.gz", "_7Networks_order_FSLMNI152_1mm.nii.gz"])
def test_the_authors_volume_serves_where_the_copy_cannot_be_put_in_order(tmp_path, server, lacking):
    names, _ = serve(server, tmp_path, 500, 17)
    del server.files[lacking]
    parts = resolved(tmp_path, "schaefer500_17networks", scans=SCANS)
    assert atlas_parcels(parts).name.tolist() == names and "no warp" in parts[0].notes[0]


def test_volumes_of_other_parcels_give_no_order(tmp_path):
    before = save_volume(tmp_path / "before.nii", np.array([[[1, 1, 2, 2]]]))
    with pytest.raises(InputError, match="parcel 1 is not one parcel of both"):
        reordered(before, before, save_volume(tmp_path / "after.nii", np.array([[[1, 2, 1, 2]]])))


@pytest.mark.parametrize("parcels", [200, 400])
def test_the_real_parcels_in_both_orders_give_the_published_correspondence(tmp_path, data, parcels):
    folder = data / "atlases" / "schaefer"
    files = {
        7: f"schaefer_space-fsLR_den-32k_desc-{parcels}Parcels7Networks_atlas.dlabel.nii",
        17: f"Schaefer2018_{parcels}Parcels_17Networks_order.dlabel.nii",
    }
    seven, seventeen = (
        save_volume(tmp_path / f"{count}.nii", nibabel.load(folder / name).get_fdata().reshape(2, 4, -1))
        for count, name in files.items()
    )
    copy = save_volume(tmp_path / "copy.nii", np.arange(1, parcels + 1).reshape(-1, 1, 1))
    table = pd.read_csv(folder / f"atlas-Schaefer2018v0143_desc-{parcels}ParcelsAllNetworks_dseg.tsv", sep="\t")
    assert reordered(copy, seven, seventeen).volume.ravel().tolist() == table.index_17network.tolist()


def test_names_from_before_the_correction_get_a_note():
    assert outdated_names(["7Networks_LH_Vis_1", "7Networks_LH_Default_PCC_1"])
    assert not outdated_names(["7Networks_LH_Vis_1", "7Networks_LH_Default_pCunPCC_1", None])


def test_real_tables_are_told_apart(data):
    assert outdated_names(read_label_file(data / "formats/halfpipe/atlas-Schaefer2018Combined_dseg.tsv").name)
    for path in (data / "atlases/schaefer").glob("*AllNetworks_dseg.tsv"):
        table = pd.read_csv(path, sep="\t")
        assert not outdated_names([*table.label_7network, *table.label_17network])
