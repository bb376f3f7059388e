# Rankings with their doubt, and the recommendation.
use rule bundle as verdict with:
    input:
        reads(f"edge_scores/{FC}", f"graph_scores/{GRAPH}", f"fc/{ESTIMATED}", f"metrics/{GRAPH}"),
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
