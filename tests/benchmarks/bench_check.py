"""`fcverse check` on 1,000 series files of 200 frames x 100 parcels, beside pandas or NumPy only loading them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from harness import Race, cpu_seconds
from jobs import process_seconds

FILES, FRAMES, PARCELS = 1000, 200, 100
PEERS = {"npy": ("numpy.load", np.load), "tsv": ("pandas.read_csv", lambda path: pd.read_csv(path, sep="\t"))}


def run():
    random, names = np.random.default_rng(0), [f"Vis_{parcel}" for parcel in range(1, PARCELS + 1)]
    text = "\t".join(names) + "\n" + ("\t".join(["%.5f"] * PARCELS) + "\n") * FRAMES
    with TemporaryDirectory() as name:
        folder, rows = Path(name), np.arange(FILES)
        (folder / "parcels.tsv").write_text("\n".join(["name", *names]))
        for row in rows:
            np.save(folder / f"{row}.npy", series := random.normal(size=(FRAMES, PARCELS)))
            (folder / f"{row}.tsv").write_text(text % tuple(series.ravel().tolist()))
        (folder / "study.yaml").write_text(
            "{name: many, scans: scans.csv, tr: 2, parcellations: {all: {parcels: parcels.tsv}}, grid: {band: classic}}"
        )
        for kind, (peer, load) in PEERS.items():
            paths = [folder / f"{row}.{kind}" for row in rows]
            pd.DataFrame({"subject": rows // 2, "session": rows % 2, "path": paths}).to_csv(folder / "scans.csv")
            ours = process_seconds(
                ["-c", "from fcverse.app.cli.main import main; exit(main(['check', 'study.yaml']))"], folder
            )
            theirs = cpu_seconds(lambda paths=paths, load=load: [load(path).shape for path in paths], repeats=1)
            yield Race(f"The whole `check` command on {FILES:,} .{kind} files", ours, f"{peer} alone", theirs)
