# Each scan's connectivity matrix. It cleans the series again, since those are not stored.
use rule bundle as fc with:
    input:
        reads(f"signals/{CLEANED}", "series/{parcellation}", "motion", "motion_only_series/{parcellation}"),
    output:
        result(f"fc/{ESTIMATED}"),
    log:
        log(f"fc/{ESTIMATED}"),


# The same matrices with the differences between sites taken out.
use rule bundle as harmonised with:
    input:
        reads(f"fc/{ESTIMATED}", f"signals/{CLEANED}", "series/{parcellation}", "motion"),
    output:
        result(f"harmonised/{FC}"),
    log:
        log(f"harmonised/{FC}"),


# How much of the site is left in an FC cell.
use rule bundle as site_scores with:
    input:
        reads(*MATRICES),
    output:
        result(f"site_scores/{FC}"),
    log:
        log(f"site_scores/{FC}"),
