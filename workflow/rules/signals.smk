# The frames and degrees of freedom that denoising and filtering leave of each scan.
use rule bundle as signals with:
    input:
        reads("series/{parcellation}", "motion", "motion_only_series/{parcellation}"),
    output:
        result(f"signals/{CLEANED}"),
    log:
        log(f"signals/{CLEANED}"),
