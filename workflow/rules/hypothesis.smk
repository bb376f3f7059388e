# The effect of a group or trait across the multiverse.
use rule bundle as hypothesis with:
    input:
        reads(f"graph_scores/{GRAPH}", f"metrics/{GRAPH}"),
    output:
        result("hypothesis"),
    log:
        log("hypothesis"),
