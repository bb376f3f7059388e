"""A methods paragraph. Its options are those that the results are stamped with, and its counts come from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from fcverse.core.arrays import Row
from fcverse.core.registry import Level
from fcverse.core.wording import counted
from fcverse.engine.results import Damaged, Result
from fcverse.engine.state import open_current
from fcverse.export.chosen import Chosen
from fcverse.export.references import SOURCES, cited_in
from fcverse.methods.connectivity.registry import ESTIMATORS
from fcverse.methods.graphs.filters.registry import FILTERS, TRANSFORMS
from fcverse.methods.graphs.metrics.registry import WEIGHTINGS
from fcverse.methods.signals.registry import BANDS

Named = TypeVar("Named")
CONFOUNDS = {
    "motion6": "six motion parameters",
    "motion12": "six motion parameters and their changes",
    "motion24": "six motion parameters, their changes and the squares of both",
    "tissue2": "the mean signals of white matter and CSF",
    "tissue8": "the mean signals of white matter and CSF, their changes and the squares of both",
    "acompcor": "up to {components} aCompCor components each of white matter and CSF, with their cosines",
    "acompcor_combined": "up to {components} aCompCor components of the combined mask, with their cosines",
}
CENSORING = {
    "censor_fd": "framewise displacement above {:g} mm",
    "censor_dvars": "DVARS above {:g}",
    "censor_dvars_percent": "DVARS above {:g}% of the signal",
}


def methods(chosen: Chosen) -> str:
    with chosen.open(chosen.cell.job.partition("/")[0]) as scored, chosen.open("fc") as fc:
        records = fc.note("scans")
        sentences = [*_sample(chosen, fc), *_cleaning(chosen, fc), *_connectivity(chosen, fc, records)]
        sentences += [*_graphs(chosen), *_scoring(chosen, scored), *_choice(chosen), _software(chosen)]
    text = " ".join(sentences)
    return "\n".join(["# Methods", "", text, "", "## References", "", *(f"- {one}" for one in cited_in(text)), ""])


def _spec(chosen: Chosen, stage: str) -> dict[str, Any]:
    with chosen.open(stage) as result:
        return result.stamp["spec"]


def _listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def _span(values: Iterable[float], digits: int = 4) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{value:.{digits}g}" for value in (ordered[0], ordered[-1])))


def _settings(options: Mapping[str, Any]) -> str:
    shown = {name: f"{value:g}" if type(value) is float else str(value).lower() for name, value in options.items()}
    return ", ".join(f"{name} = {text}" for name, text in shown.items() if options[name] is not None)


def _level(levels: Sequence[Named], name: str) -> Named:
    return next(level for level in levels if vars(level)["name"] == name)


def _described(level: Level[Any], options: Mapping[str, Any]) -> str:
    summary = level.entry.summary.rstrip(".").partition(", as in `")[0]
    if level.name != level.entry.name and any(map(str.isdigit, summary)):
        summary = f"based on `{level.entry.name}`"  # the user's options may have replaced that number
    details = filter(None, [summary, _settings(options), SOURCES.get(level.entry.name)])
    return f"`{level.name}` ({'; '.join(details)})"


def _sample(chosen: Chosen, fc: Result) -> list[str]:
    config, name = chosen.study.config, chosen.cell.place["parcellation"]
    records, parcels = fc.note("scans"), chosen.multiverse.parcellations[name]
    used, subjects = sum(len(record["parts"]) for record in records), len({record["subject"] for record in records})
    kind = "simulated scan" if config.simulate else "scan"
    frames = _span((record["frames"] / len(record["parts"]) for record in records), 6)
    trs = _span(record["tr"] for record in records)
    sentences = [f"We analysed {counted(used, kind)} of {counted(subjects, 'subject')} ({frames} frames, TR {trs} s)."]
    if rules := _settings(config.exclude.model_dump(exclude_defaults=True)):
        sentences.append(f"Scans were excluded for motion by the rules {rules}.")
    variant = _spec(chosen, "signals")["variant"]
    if lost := sum(row.variant == variant for row in parcels.rows) - used:
        sentences.append(f"This count leaves out {counted(lost, 'scan')}; excluded.tsv gives the reasons.")
    n, atlas = len(fc.note("parcels")["names"]), [part["name"] for part in parcels.atlas]
    source = f"the atlas {' + '.join(atlas)} [cite its authors]" if atlas else f"the parcellation `{name}`"
    if keep := config.parcellations[name].keep:
        source += ", restricted to " + _listed(f"{column} {' or '.join(values)}" for column, values in keep.items())
    made = "Series were supplied for" if parcels.rows[0].kind == "series" else "Images were averaged within"
    dropped = len(parcels.kept) - n
    after = f", after dropping {dropped} with no signal in over 10% of the scans" if dropped else ""
    return [*sentences, f"{made} {n} parcels of {source}{after}."]


def _cleaning(chosen: Chosen, fc: Result) -> list[str]:
    spec, records = _spec(chosen, "signals"), fc.note("scans")
    options, sentences = spec["denoise"], []
    if spec["variant"]:
        sentences.append(f"They had been denoised beforehand (`{spec['variant']}`).")
    if limits := [words.format(options[name]) for name, words in CENSORING.items() if options[name] is not None]:
        rule = f" {options['censor_rule']} ".join(limits)
        sentences.append(f"Frames with {rule} were censored, and interpolated for filtering.")
    if options["keep_frames"]:
        sentences.append(f"The first {options['keep_frames']} remaining frames of each scan were used.")
    elif any(record["kept_frames"] < record["frames"] for record in records):
        sentences.append(f"Scans kept {_span((r['kept_frames'] / len(r['parts']) for r in records), 6)} frames.")
    if options["detrend"]:
        sentences.append("A linear trend was removed.")
    band, (low, high) = _level(chosen.multiverse.axes.of(BANDS), chosen.cell.place["band"]), fc.note("band")
    if high is None:
        sentences.append("No further temporal filter was applied.")
    else:
        kind = band.entry.summary.partition(",")[0]
        details = "; ".join(filter(None, [kind, _settings(spec["band"]["options"])]))
        sentences.append(f"Series were filtered to {low or 0:.3g}-{high:.3g} Hz ({details}).")
    regressors = [CONFOUNDS[name].format(**options) for name in options["confounds"]]
    regressors += [f"the confound columns {', '.join(options['columns'])}"] * bool(options["columns"])
    if options["gsr"]:
        means = sum(record["global_signal"] == "parcel mean" for record in records)
        where = "" if means == len(records) else f" in {counted(means, 'scan')}"
        signal = f"the global signal (taken as the mean over parcels{where})" if means else "the global signal"
        regressors.append(signal + ", its change and the squares of both" * options["gsr_expanded"])
    if regressors:
        sentences.append(f"We regressed out {'; '.join(regressors)}.")
        sentences += ["The regressors were filtered like the data."] * (high is not None)
    else:
        sentences.append("No further confounds were regressed.")
    return sentences + ["The phases of each parcel were then randomised."] * options["randomise_phase"]


def _connectivity(chosen: Chosen, fc: Result, records: Sequence[Row]) -> list[str]:
    spec, estimator = fc.stamp["spec"], _level(chosen.multiverse.axes.of(ESTIMATORS), chosen.cell.place["estimator"])
    sentences = [f"Connectivity was estimated by {_described(estimator, spec['estimator']['method']['options'])}."]
    tuned = defaultdict[str, list[float]](list)
    for row in fc.table("parameters"):
        if pd.notna(row.get("value")):
            tuned[row["parameter"]].append(row["value"])
    if tuned:
        sentences.append(f"Its {_listed(f'{name} was {_span(own, 3)}' for name, own in tuned.items())}.")
    if any(len(record["parts"]) > 1 for record in records):
        sentences.append("The matrices of a session's runs were averaged as Fisher's z.")
    return sentences


def _graphs(chosen: Chosen) -> list[str]:
    if not chosen.has_graphs:
        return []
    axes, place = chosen.multiverse.axes, chosen.cell.place
    transform = _described(_level(axes.of(TRANSFORMS), place["transform"]), {})
    kept = _described(_level(axes.of(FILTERS), place["filter"]), _spec(chosen, "topology")["filter"]["options"])
    with chosen.open("metrics") as measured:
        names, density = list(measured.stamp["spec"]["metrics"]), measured["graphs/cost"].mean()
    sentences = [
        f"Graphs were built with the transform {transform} and the filter {kept}, at a mean density of {density:.1%}.",
        f"The weighting was {_described(_level(axes.of(WEIGHTINGS), place['weighting']), {})}.",
        f"We measured {_listed(name.replace('_', ' ') for name in names)} (see Rubinov and Sporns, 2010).",
    ]
    louvain = "Modularity came from one seeded run of the Louvain method (Blondel et al., 2008)."
    return sentences + [louvain] * ("modularity" in names)


def _scoring(chosen: Chosen, scored: Result) -> list[str]:
    variables, sentences = chosen.multiverse.variables, []
    site = ["site"] * ("site" in variables.groups)
    if models := dict.fromkeys(row["model"] for row in scored.table("icc") if not row["reason"]):
        removed = ", after removing site" * len(site)
        sentences.append(
            f"Reliability was the intraclass correlation ({', '.join(models)}; see Shrout and Fleiss, 1979){removed}."
        )
    if scored.table("qcfc"):
        given = f", given {_listed(fixed)}" if (fixed := [*variables.covariates, *site]) else ""
        sentences.append(
            f"Sensitivity to motion (QC-FC) was the correlation with {next(iter(variables.motion))} across subjects"
            f"{given} (see Mahadevan et al., 2021)."
        )
    if scored.table("fingerprint"):
        sentences.append("Subjects were identified by matching each scan to the most similar (Finn et al., 2015).")
    return sentences


def _choice(chosen: Chosen) -> list[str]:
    level = chosen.cell.place["metric"]
    peers = sum(cell.place["metric"] == level and not cell.same_as for cell in chosen.plan.cells)
    if peers == 1:
        return []
    sentences = [
        f"This was one of {peers:,} distinct pipelines planned in a multiverse analysis (cf. Jiang et al., 2023)."
    ]
    if not chosen.recommended:
        return [*sentences, "[State why you chose it: fcverse did not recommend it.]"]
    row = max(chosen.recommended, key=lambda row: row["main"])
    metric = "FC edges" if row["metric"] == "edges" else row["metric"].replace("_", " ")
    return [*sentences, f"It was selected for {metric} on the same scans.", row["rules"], row["doubt"]]


def _software(chosen: Chosen) -> str:
    versions = defaultdict[str, set[str]](set)
    for job in chosen.jobs.values():
        try:
            with open_current(chosen.plan.root, job) as result:
                for package, version in result.stamp["versions"].items():
                    versions[package].add(version)
        except (FileNotFoundError, Damaged):  # an intermediate that was dropped
            continue
    named = {package: f"{package} {' and '.join(sorted(found))}" for package, found in versions.items()}
    return f"We used {named.pop('fcverse')} under Snakemake (Mölder et al., 2021), with {_listed(named.values())}."
