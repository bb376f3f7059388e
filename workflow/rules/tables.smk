# cells.tsv, icc.tsv, qcfc.tsv, fingerprint.tsv, excluded.tsv and every further table, from the rows of every job.
use rule bundle as tables with:
    input:
        reads("*"),
    output:
        update(result("tables")),
        parts.published("tables", *study.tables),
    log:
        log("tables"),
    localrule: parts.is_light("tables")
