"""Methods text for one cell, from the options and counts that its results record. Brackets mark what it cannot know."""

from collections import defaultdict
from contextlib import suppress

import pandas as pd

from fcverse.core.errors import InputError
from fcverse.core.wording import counted
from fcverse.export.phrases import phrase, plain, span
from fcverse.io.atlases.catalog import citation
from fcverse.methods.graphs.metrics.registry import METRICS
from fcverse.results.cell import CellResults
from fcverse.results.words import listed

CONFOUNDS = {
    "motion6": "six motion parameters",
    "motion12": "six motion parameters and their derivatives",
    "motion24": "six motion parameters, their derivatives and the squares of both",
    "tissue2": "the mean signals of white matter and CSF",
    "tissue8": "the mean signals of white matter and CSF, their derivatives and the squares of both",
    "acompcor": "up to {components} aCompCor components each of white matter and CSF, with their cosines",
    "acompcor_combined": "up to {components} aCompCor components of the combined mask, with their cosines",
}
CENSORING = {
    "censor_fd": "framewise displacement above {:g} mm",
    "censor_dvars": "DVARS above {:g}",
    "censor_dvars_percent": "DVARS above {:g}% of the signal",
}
EXCLUSION = {
    "max_mean_fd": "mean framewise displacement exceeded {max_mean_fd:g} mm",
    "max_mean_filtered_fd": "mean respiration-filtered displacement exceeded {max_mean_filtered_fd:g} mm",
    "max_mean_rms": "mean relative RMS displacement exceeded {max_mean_rms:g} mm",
    "max_absolute_motion": "absolute motion exceeded {max_absolute_motion:g} mm",
    "max_relative_motion": "relative motion exceeded {max_relative_motion:g} mm",
    "frame_fd": "over {max_frame_share:.0%} of frames had a framewise displacement above {frame_fd:g} mm",
    "frame_dvars": "over {max_frame_share:.0%} of frames had a DVARS above {frame_dvars:g}",
}
ICC_FORMS = {
    "icc1": "one-way random effects",
    "agreement": "two-way, absolute agreement",
    "consistency": "two-way, consistency",
    "same_session": "between the runs of a session",
    "between_sessions": "between sessions",
    "between_visits": "between visits",
    "lmm": "from a linear mixed model",
    "lmm_jiang": "from the linear mixed model of Jiang et al., 2023",
}
_MOTION = {"mean_fd": "mean framewise displacement", "mean_rms": "mean relative RMS displacement"}
_NEGATIVE = {"absolute": "Absolute values were taken.", "zero": "Negative values were set to zero."}
_PACKAGES = {"fcverse": "fcverse", "python": "Python", "numpy": "NumPy", "scipy": "SciPy", "numba": "Numba"}


def methods(cell: CellResults) -> str:
    rows = cell.study.rows(
        "recommendation", ["cell", "metric", "main", "icc_model", "methods", "rules", "status", "n_tied"]
    )
    named = rows[rows.cell.isin([cell.id, cell.row.same_as]) & rows.cell.notna()].sort_values("main", ascending=False)
    paragraphs = [
        [*_sample(cell), *_parcels(cell), *_cleaning(cell)],
        [*_connectivity(cell), _harmonisation(cell), *_graphs(cell)],
        [*_reliability(cell), *_motion(cell), *_choice(cell, named)],
        _hypotheses(cell),
        [_software(cell)],
    ]
    return "\n\n".join(" ".join(filter(None, sentences)) for sentences in paragraphs if sentences)


def _sample(cell: CellResults) -> list[str]:
    study, scans = cell.study, cell.scans
    runs = pd.Series([len(record["parts"]) for record in cell.note("scans")])
    count, kind = int(runs.sum()), "simulated scan" if study.simulated else "scan"
    length = "" if cell.supplied else f" ({span(scans.frames / runs, 6)} frames, TR {span(scans.tr)} s)"
    sentences = [f"We analysed {counted(count, kind)} of {counted(scans.subject.nunique(), 'subject')}{length}."]
    limits = study.config["exclude"]
    if rules := [words.format(**limits) for name, words in EXCLUSION.items() if limits[name] is not None]:
        sentences.append(f"A scan was excluded if {', or if '.join(rules)}.")
    every = study.rows("scans", ["parcellation", "denoise"]).fillna({"denoise": ""})
    own = every[(every.parcellation == cell.levels["parcellation"]) & (every.denoise == _variant(cell))]
    if (lost := len(own) - count) > 0:
        sentences.append(f"This leaves out {counted(lost, 'scan')} [excluded.tsv gives the reasons].")
    return sentences


def _variant(cell: CellResults) -> str:
    return cell.options("denoise").get("variant", "")


def _parcels(cell: CellResults) -> list[str]:
    study, name = cell.study, cell.levels["parcellation"]
    chosen = study.config["parcellations"][name]
    atlases = [source["name"] or source["path"][0].rpartition("/")[2] for source in chosen["atlas"]]
    cited = [
        f"the atlas {one} of {citation(one)}" if citation(one) else f"the atlas {one} [cite it]" for one in atlases
    ]
    source = listed(cited) if cited else f"the parcellation {name} [describe it]"
    if keep := chosen["keep"]:
        source += ", restricted to those with " + listed(f"{key} {' or '.join(values)}" for key, values in keep.items())
    left = study.rows("excluded", ["parcellation", "kind", "parcel"]).query(
        "kind == 'parcel' and parcellation == @name"
    )
    dropped = f", after {counted(left.parcel.nunique(), 'parcel')} had been dropped for lack of signal" * bool(
        len(left)
    )
    made = "Images were averaged within" if atlases and "images" in study.provenance["stages"] else "We used"
    notes = study.rows("notes", ["parcellation", "table", "note"]).query("table in ('space', 'motion')")
    spaces = notes.note[notes.parcellation.isna() | (notes.parcellation == name)].unique()
    return [f"{made} {len(cell.parcels)} parcels of {source}{dropped}.", *spaces]


def _cleaning(cell: CellResults) -> list[str]:
    options, scans, records = cell.options("denoise"), cell.scans, cell.note("scans")
    sentences = [f"The data had been denoised beforehand [describe {_variant(cell)}]."] * bool(_variant(cell))
    if cell.supplied:
        return sentences
    if "length" in cell.levels and (minutes := cell.options("length").get("minutes")):
        sentences.append(f"Each scan was first cut to {minutes:g} minutes of usable frames.")
    if limits := [words.format(options[name]) for name, words in CENSORING.items() if options.get(name) is not None]:
        rule = f" {options['censor_rule']} ".join(limits)
        sentences.append(f"Frames with {rule} were censored, and interpolated for filtering.")
    if options.get("censor_non_steady") and (unsettled := sum(bool(one.get("unsettled_frames")) for one in records)):
        where = counted(unsettled, "scan")
        sentences.append(f"In {where}, the first frames were censored because the signal had not yet settled.")
    if options.get("keep_frames"):
        sentences.append(f"The first {options['keep_frames']} remaining frames of each scan were used.")
    elif (scans.kept_frames < scans.frames).any():
        sentences.append(f"Scans kept {span((one['kept_frames'] / len(one['parts']) for one in records), 6)} frames.")
    sentences += ["A linear trend was removed."] * options.get("detrend", False)
    if filtered := pd.notna(high := cell.row.band_high):
        band = f"band-passed to {low:.3g}-{high:.3g}" if (low := cell.row.band_low) > 0 else f"low-passed at {high:.3g}"
        sentences.append(f"The series were {band} Hz with {phrase(cell, 'band')}.")
    else:
        sentences.append("No further temporal filter was applied.")
    if cell.own_function("denoise"):
        return [*sentences, f"They were denoised with {phrase(cell, 'denoise')}."]
    regressors = [CONFOUNDS[name].format(**options) for name in options["confounds"]]
    regressors += [f"the confounds {listed(options['columns'])}"] if options["columns"] else []
    if options["gsr"]:
        means = sum(record["global_signal"] == "parcel mean" for record in records)
        where = "" if means == len(records) else f" in {counted(means, 'scan')}"
        signal = f"the global signal (taken as the mean over parcels{where})" if means else "the global signal"
        regressors.append(signal + ", its derivative and the squares of both" * options["gsr_expanded"])
    if regressors:
        sentences.append(f"We regressed out {'; '.join(regressors)}.")
        sentences += ["The regressors were filtered like the data."] * filtered
    else:
        sentences.append("No further confounds were regressed.")
    return sentences + ["The phases of each parcel were then randomised."] * options["randomise_phase"]


def _connectivity(cell: CellResults) -> list[str]:
    options = cell.options("estimator")
    if cell.supplied:
        sentences = [f"Connectivity matrices had been computed beforehand [describe {options['matrices']}]."]
    else:
        sentences = [f"Functional connectivity was estimated as {phrase(cell, 'estimator')}."]
    with cell.open("fc") as fc:
        tuned = fc.frame("parameters").reindex(columns=["parameter", "value"]).dropna()
    sentences += [
        f"Its parameter {plain(str(name))} was {span(own, 3)}." for name, own in tuned.groupby("parameter").value
    ]
    sentences += ["Values were transformed to Fisher's z."] * options.get("fisher", False)
    sentences.append(_NEGATIVE.get(options.get("negative", ""), ""))
    averaged = any(len(record["parts"]) > 1 for record in cell.note("scans"))
    return sentences + ["The matrices of a session's runs were averaged as Fisher's z."] * averaged


def _harmonisation(cell: CellResults) -> str:
    if cell.levels.get("harmonise", "none") == "none":
        return ""
    rows = cell.study.rows("harmonise", ["parcellation", "kept"])
    kept = rows.kept[rows.parcellation == cell.levels["parcellation"]].dropna()
    keeping = f", keeping the effects of {listed(kept.iloc[0].split(', '))}" if len(kept) else ""
    return f"Differences between sites were removed from every edge with {phrase(cell, 'harmonise')}{keeping}."


def _graphs(cell: CellResults) -> list[str]:
    if not cell.has_graphs:
        return []
    with cell.open("metrics") as measured:
        density = measured["graphs/cost"].mean()
    sources = defaultdict[str, list[str]](list)
    for name in cell.metrics:
        known = METRICS.entries.get(cell.study.config["levels"].get("metric", {}).get(name, {}).get("base") or name)
        sources[f" ({known.citation})" * bool(known.citation) if known else " [describe it]"].append(plain(name))
    return [
        f"Edge weights were {phrase(cell, 'transform')}.",
        f"Each graph kept {phrase(cell, 'filter')}, which gave a mean density of {density:.1%}.",
        phrase(cell, "weighting"),
        f"We measured {'; and '.join(f'{listed(names)}{source}' for source, names in sources.items())}.",
        "Modularity came from one seeded run of the Louvain method." * ("modularity" in cell.metrics),
    ]


def _reliability(cell: CellResults) -> list[str]:
    with cell.open("scores") as scored:
        rows, fingerprint = scored.frame("icc"), scored.frame("fingerprint")
    if rows.empty or (rows := rows.dropna(subset="icc")).empty:
        return ["Test-retest reliability could not be measured in these scans."]
    rows = cell.ranking_icc(rows)
    given, scope = ["site"] if cell.study.config["site"] else [], "without the adjustments of the ranking"
    if "icc_adjusted" in rows and rows.icc_adjusted.notna().all():
        given, scope = rows.adjusted_for.iloc[0].split(", "), "over all the scans that it kept"
        rows = rows.assign(icc=rows.icc_adjusted, ci_low=rows.adjusted_low, ci_high=rows.adjusted_high)
    first, scores = rows.iloc[0], []
    for row in rows.to_dict("records"):
        what = {"edges": "on average over edges"}.get(row["metric"], f"for {plain(row['metric'])}")
        if row["metric"] in cell.study.nodal_metrics:
            what += " on average over nodes"
        interval = f" (95% interval {row['ci_low']:.2f} to {row['ci_high']:.2f})" if pd.notna(row["ci_low"]) else ""
        scores.append(f"{row['icc']:.2f}{interval} {what}")
    repeats = first.get("repeats")
    between = f"Different {repeats}" if repeats in ("visits", "sessions", "runs") else "All of a subject's scans"
    adjusted = f", adjusted for {listed(given)}" if given else ""
    sentences = [
        f"Reliability was the intraclass correlation (ICC; {ICC_FORMS.get(first.model, first.model)}; Shrout and "
        f"Fleiss, 1979){adjusted}.",
        f"{between} counted as the retest, which {first.n_repeated:.0f} of {first.n_subjects:.0f} subjects had.",
        f"The ICC of this pipeline, {scope}, was {listed(scores)}.",
    ]
    if len(fingerprint) and pd.notna(accuracy := fingerprint.accuracy.iloc[0]):
        found = f"identified the subject in {accuracy:.1%} of cases (chance {fingerprint.chance.iloc[0]:.1%}"
        sentences.append(f"Matching each scan to the most similar {found}; Finn et al., 2015).")
    return sentences


def _motion(cell: CellResults) -> list[str]:
    config = cell.study.config
    with cell.open("scores") as scored:
        rows = scored.frame("qcfc")
    if rows.empty or (rows := rows.dropna(subset="median_abs_r")).empty:
        return []
    measure, fixed = config["motion"] or "mean_fd", [*config["covariates"], *["site"] * bool(config["site"])]
    given = f", given {listed(fixed)}" if fixed else ""
    single = [name for name in rows.metric if name not in ("edges", *cell.study.nodal_metrics)]
    sizes = [
        f"{row['median_abs_r']:.3f}" + f" for {plain(row['metric'])}" * cell.has_graphs
        for row in rows.to_dict("records")
    ]
    return [
        f"Sensitivity to head motion (QC-FC) was the correlation with {_MOTION.get(measure, measure)} across "
        f"subjects{given} (Mahadevan et al., 2021).",
        f"Its {'median ' * (not single)}absolute value was {listed(sizes)}, "
        f"where chance gives {rows.chance_median_abs_r.median():.3f}.",
    ]


def _choice(cell: CellResults, named: pd.DataFrame) -> list[str]:
    cells = cell.study.cells
    peers = int(((cells.metric == cell.levels["metric"]) & (cells.status == "ok") & cells.same_as.isna()).sum())
    if peers == 1:
        return []
    among = f"one of {peers:,} pipelines that we computed in a multiverse analysis (Jiang et al., 2023)"
    if named.empty:
        return [f"This was {among}. [State why you chose it: fcverse did not recommend it.]"]
    row = named.iloc[0]
    subject = "FC edges" if row.metric == "edges" else plain(row.metric)
    if pd.isna(row.methods):
        sentences = [f"This was {among}. It was selected for {subject} on the same scans.", row.rules]
    else:
        sentences = [f"It was selected for {subject} in a multiverse analysis (Jiang et al., 2023).", row.methods]
    if row.status == "tied" and row.n_tied > 1:
        sentences.append(f"The data could not separate it from {counted(int(row.n_tied) - 1, 'other pipeline')}.")
    elif row.status == "tied":
        sentences.append("It was the best guess, as the data did not rule out every other pipeline.")
    return sentences


def _hypotheses(cell: CellResults) -> list[str]:
    """Each format of results had a test of its own. Format 1 names no design, and gets no sentence."""
    rows = cell.study.rows("hypothesis_joint", ["metric", "design", "n_permutations", "text"]).dropna(subset="design")
    if rows.empty:
        return []
    asked, draws = (
        cell.study.config["hypothesis"],
        listed(f"{count:,}" for count in rows.n_permutations.dropna().unique()),
    )
    limits = {f"{one['nbs_threshold']:g}" for one in asked if one["nbs_threshold"] and "edge" in one["kinds"]}
    clusters = ", with families as clusters" if cell.study.config["family"] else ""
    robust = f"a heteroscedasticity-robust t (HC3{clusters}; MacKinnon and White, 1985)"
    if cell.study.provenance["format"] > 2:
        test = (
            f"Each effect was estimated in every pipeline by least squares, with an interval from {robust}. It was "
            f"tested by flipping the sign of each {'family' if clusters else 'subject'}'s score (Hemerik et al., 2020) "
            f"in {draws} draws that all pipelines shared, with standard errors pooled over features."
        )
        statistic, passing = "statistic", "whose statistic corresponds to |t|"
    else:
        test = (
            f"Each effect was tested in every pipeline with {robust} and a wild bootstrap of {draws} sign flips that "
            "all pipelines shared."
        )
        statistic, passing = "|t|", "with |t|"
    sentences = [
        test,
        f"Family-wise p values come from the largest {statistic} of each draw (Westfall and Young, 1993), and the "
        "false discovery rate follows Benjamini and Hochberg (1995).",
    ]
    if limits:
        nbs = "the network-based statistic (Zalesky et al., 2010)"
        sentences.append(f"Connected sets of edges {passing} above {listed(sorted(limits))} were tested with {nbs}.")
    return [*sentences, *rows.text[rows.metric == "all"]]


def _software(cell: CellResults) -> str:
    versions = defaultdict[str, set[str]](set)
    for role in ("scores", "metrics", "topology", "fc", "signals", "series"):
        with suppress(InputError), cell.open(role) as result:
            for package, version in result.stamp["versions"].items():
                versions[package].add(version)
    own, *others = (
        f"{words} {listed(sorted(versions[name]))}" for name, words in _PACKAGES.items() if name in versions
    )
    return f"We used {own} under Snakemake (Mölder et al., 2021), with {listed(others)}."
