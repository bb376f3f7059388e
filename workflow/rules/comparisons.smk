# How far two estimators agree on the weights of edges.
use rule bundle as agreement with:
    input:
        reads(*MATRICES),
    output:
        result(f"agreement/{FC}/{{other}}"),
    log:
        log(f"agreement/{FC}/{{other}}"),


# How clearly an FC cell falls into 6 to 8 communities.
use rule bundle as communities with:
    input:
        reads(*MATRICES),
    output:
        result(f"communities/{FC}"),
    log:
        log(f"communities/{FC}"),


# The same, with its weights in the rank order of another estimator.
use rule bundle as rank_control with:
    input:
        reads(*MATRICES, f"communities/{FC}"),
    output:
        result(f"rank_control/{FC}/{{other}}"),
    log:
        log(f"rank_control/{FC}/{{other}}"),
