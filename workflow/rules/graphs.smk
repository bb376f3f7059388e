# Compiles the graph kernels once, into a cache that all jobs share.
use rule bundle as kernels with:
    input:
        reads(),
    output:
        result("kernels"),
    log:
        log("kernels"),


# The edges that a filter keeps, shared by the transforms that rank edges alike.
use rule bundle as topology with:
    input:
        reads(*MATRICES),
    output:
        result(f"topology/{FC}/{{ranking}}/{{filter}}"),
    log:
        log(f"topology/{FC}/{{ranking}}/{{filter}}"),


# Each scan's graph metrics.
use rule bundle as metrics with:
    input:
        reads(*MATRICES, f"topology/{FC}/{{ranking}}/{{filter}}"),
    output:
        result(f"metrics/{GRAPH}"),
    log:
        log(f"metrics/{GRAPH}"),
