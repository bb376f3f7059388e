# How much the whole topology of graphs differs, within subjects and between them.
use rule bundle as portraits with:
    input:
        reads(*MATRICES, f"topology/{FC}/{{ranking}}/{{filter}}"),
    output:
        result(f"portraits/{FC}/{{transform}}/{{filter}}/{{weighting}}"),
    log:
        log(f"portraits/{FC}/{{transform}}/{{filter}}/{{weighting}}"),


# The scans on which pipelines are compared.
use rule bundle as shared_sample with:
    input:
        reads(f"edge_scores/{FC}", f"graph_scores/{GRAPH}"),
    output:
        result("shared_sample"),
    log:
        log("shared_sample"),


# An FC cell and its graph cells, scored on those scans and in each half-sample of their subjects.
use rule bundle as contenders with:
    input:
        reads(
            "shared_sample",
            *MATRICES,
            f"edge_scores/{FC}",
            f"metrics/{GRAPH}",
            f"graph_scores/{GRAPH}",
            f"portraits/{FC}/{{transform}}/{{filter}}/{{weighting}}",
            f"prediction/{FC}",
            f"structure/{FC}",
            f"communities/{FC}",
        ),
    output:
        result(f"contenders/{FC}"),
    log:
        log(f"contenders/{FC}"),


# Rankings with their doubt, the advice on each choice, and the recommendation.
use rule bundle as verdict with:
    input:
        reads(f"contenders/{FC}", f"edge_scores/{FC}", f"graph_scores/{GRAPH}"),
    output:
        result("verdict"),
    log:
        log("verdict"),


# The levels of each axis, compared by their ICC.
use rule bundle as level_tests with:
    input:
        reads(f"edge_scores/{FC}", f"graph_scores/{GRAPH}"),
    output:
        result("level_tests"),
    log:
        log("level_tests"),
