# The errors-in-variables analysis of a phenotype table.
use rule bundle as confound with:
    input:
        reads("series/{parcellation}", "motion"),
    output:
        result("confound"),
    log:
        log("confound"),
