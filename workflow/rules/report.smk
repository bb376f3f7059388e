# report.html: the answer, the figures, and what was left out or failed.
use rule bundle as report with:
    input:
        reads("tables"),
    output:
        update(result("report")),
        parts.published("report", study.report),
    log:
        log("report"),
    localrule: parts.is_light("report")
