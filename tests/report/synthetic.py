"""The report of a large grid, from tables of random numbers in place of a run. Random digits compress worst."""

import zipfile
from itertools import product

import numpy as np
from fcverse.report.written import Written

from fcverse.engine.results import Result, Writer
from fcverse.methods.graphs.metrics.registry import METRIC_SETS
from fcverse.report.contents import contents
from fcverse.report.opening import opening
from fcverse.report.page import page
from fcverse.stats.design import Parcels
from fcverse.study.axes import AXES

FC = {
    "parcellation": ["schaefer100", "schaefer200", "schaefer400", "glasser"],
    "denoise": ["none", "gsr"],
    "band": ["classic", "slowemp", "slow1", "slow2", "slow3", "slow4", "slow5"],
    "estimator": ["pearson"],
}
GRAPHS = {
    "transform": ["pos", "abs", "exp", "div"],
    "filter": "abs05 prop10 prop20 deg5 deg15 gce eco mst omst pmfg tmfg otmfg".split(),  # noqa: SIM905
    "weighting": ["binary", "weighted", "normalized"],
}
"""With one level of metric, that makes 8,064 graph cells."""


def write_tables(root, level="global", models=("icc1", "lmm_jiang")):
    random, tables = np.random.default_rng(0), {}
    edges = [dict(zip(FC, levels, strict=True)) for levels in product(*FC.values())]
    graphs = [dict(zip(FC | GRAPHS, levels, strict=True)) for levels in product(*FC.values(), *GRAPHS.values())]

    def add(name, places, metric, **columns):
        """A column is one value for all, or an array."""
        leading = ["\t".join(place.get(axis, "n/a") for axis in AXES[:-1]) + f"\t{metric}" for place in places]
        values = [np.broadcast_to(column, len(places)).tolist() for column in columns.values()]
        lines = tables.setdefault(name, ["\t".join([*AXES, *columns])])
        lines += ["\t".join(map(str, row)) for row in zip(leading, *values, strict=True)]

    def uniform(places, low, high):
        """Half of the spread follows the levels, so that the figures have something to show."""
        effects = {name: random.uniform() for levels in (FC | GRAPHS).values() for name in levels}
        planted = np.array([effects[place["band"]] + effects[place.get("filter", "mst")] for place in places]) / 4
        return (low + (high - low) * (planted + random.uniform(0, 0.5, len(places)))).round(10)

    def rank(places, metric, criterion, score, sign=1):
        place = (-sign * score).argsort().argsort() + 1
        low, high = (
            np.maximum(place - random.integers(20, 400, len(place)), 1),
            place + random.integers(400, size=len(place)),
        )
        ranks = {"rank": place, "rank_low": low, "rank_high": np.minimum(high, len(place))}
        chance = 0 if criterion.startswith("icc") else 0.08
        add(
            "verdict",
            places,
            metric,
            criterion=criterion,
            score=score,
            **ranks,
            chance=chance,
            se=uniform(places, 0.01, 0.05),
        )
        return score

    for places, name, metrics in ((edges, "edges", ["edges"]), (graphs, level, METRIC_SETS[level])):
        add("cells", places, name, status="ok", n_scans=240)
        for criterion in ("fingerprint", "fingerprint_adjusted"):
            rank(places, name, criterion, uniform(places, 0, 1))
        for metric in metrics:
            rank(places, metric, "icc", uniform(places, 0, 0.8))
            icc = rank(places, metric, "icc_adjusted", uniform(places, 0, 0.8))
            qcfc = rank(places, metric, "qcfc", uniform(places, 0.05, 0.4), -1)
            order, front = qcfc.argsort(), np.zeros(len(places), bool)
            front[order] = icc[order] == np.maximum.accumulate(icc[order])
            standing = np.where(icc == icc.max(), "recommended", np.where(icc < 0.2, "no_signal", "beaten"))
            add("pareto", places, metric, on_front=np.where(front, "true", "false"), standing=standing)
            chosen = places[icc.argmax()]
            words = dict.fromkeys(("text", "doubt", "sample", "rules"), "These are random numbers.")
            main = str(metric == METRIC_SETS[level][0]).lower()
            add(
                "recommendation",
                [chosen],
                metric,
                cell="/".join([*chosen.values(), name]),
                main=main,
                status="decided",
                **words,
            )
            for model in models:
                add(
                    "icc",
                    places,
                    metric,
                    model=model,
                    **{column: uniform(places, 0, 0.8) for column in ("icc", "vb", "vw")},
                )
    add("graphs", graphs, level, cost=uniform(graphs, 0, 0.3), efficiency=uniform(graphs, 0, 0.7))
    for metric in METRIC_SETS[level] if level == "global" else ():
        effect, p = (
            uniform(graphs, -0.5, 0.5),
            {name: uniform(graphs, 0, 1).round(4) for name in ("p_permutation", "p_fwe")},
        )
        add(
            "hypothesis",
            graphs,
            metric,
            effect=effect,
            ci_low=effect - uniform(graphs, 0.2, 0.3),
            ci_high=effect + uniform(graphs, 0.2, 0.3),
            **p,
        )
        add(
            "hypothesis_joint", [{}], metric, contrast="group: a - b", effect_size="d", text="These are random numbers."
        )
    (root / "tables").mkdir(parents=True)
    for name, lines in tables.items():
        (root / "tables" / f"{name}.tsv").write_text("\n".join(lines) + "\n")
    return Written(root, [f"tables/{name}.tsv" for name in tables])


def write_result(root, n=400):
    """One scored cell of n parcels, which stands for every cell that the report opens."""
    random, edges = np.random.default_rng(1), n * (n - 1) // 2
    r = np.tanh(random.normal(0.05, 0.14, (4, edges)))
    nodes = [
        {"metric": metric, "model": "icc1", "icc": random.uniform(), "qcfc_abs_r": random.uniform()}
        for metric in METRIC_SETS["nodal"]
        for _ in range(n)
    ]
    with zipfile.ZipFile(root / "cell.npz", "w") as archive:
        out = Writer(archive)
        out.note("stamp", {})
        for name, values in {
            "qcfc_r": r,
            "qcfc_abs_r": abs(r).mean(axis=0),
            "icc_icc1": random.uniform(size=edges),
        }.items():
            out.array(name, values)
        out.tables({"qcfc": [{"median_abs_r": 0.1}], "icc": [{"model": "icc1"}], "nodes": nodes})
        out.tables({"qcfc_acquisitions": [{"df": 56, "counted": True}] * 4})
    parcels = Parcels(name=np.arange(n).astype(str), xyz=random.uniform([-50, -80, -10], [50, 40, 50], (n, 3)))
    return lambda cell: (Result(root / "cell.npz"), parcels)


def write_report(tables, opened, level="global"):
    about = {
        "name": "large",
        "simulated": True,
        "rerun": ["fcverse", "run"],
        "nodal": METRIC_SETS["nodal"] * (level == "nodal"),
    }
    about["metrics"] = dict.fromkeys(METRIC_SETS[level], level) | {"edges": "edges"}
    found = contents(tables, about, [], opened)
    path = tables.root / "report.html"
    path.write_bytes(page("large", "0", opening(tables, about, found["statuses"], []), found))
    return path
