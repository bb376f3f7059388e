# The ICC foretold for other lengths and numbers of sessions. A job is named after its longest FC cell.
use rule bundle as scan_time with:
    input:
        reads(*MATRICES, f"metrics/{GRAPH}"),
    output:
        result(f"scan_time/{FC}"),
    log:
        log(f"scan_time/{FC}"),
