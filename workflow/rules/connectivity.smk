# Each scan's connectivity matrix. It cleans the series again, since those are not stored.
use rule bundle as fc with:
    input:
        reads(f"signals/{CLEANED}", "series/{parcellation}", "motion", "motion_only_series/{parcellation}"),
    output:
        result(f"fc/{ESTIMATED}"),
    log:
        log(f"fc/{ESTIMATED}"),
