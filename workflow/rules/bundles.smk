# A whole study runs in bundles: each is one process that runs the jobs of many cells, and carries on past one that
# fails. Every other rule is a bundle of one job, which runs when its target is asked for. Either way, a job runs the
# script of its rule's name in workflow/scripts/.


rule bundle:
    """Runs the script of each job in workflow/scripts/."""
    input:
        parts.earlier_bundles,
    output:
        touch(parts.receipt("bundle-{bundle}")),
    log:
        parts.receipt("bundle-{bundle}", "log"),
    conda:
        "../../envs/fcverse.yaml"
    resources:
        mem_mb=parts.memory,
        runtime=parts.minutes,
        attempt=parts.attempt,
    params:
        command=parts.command,
    shell:
        "{params.command:q} {resources.attempt} > {log:q} 2>&1"


# One that is too small to be worth a place in a cluster's queue.
use rule bundle as light_bundle with:
    output:
        touch(parts.receipt("light-{bundle}")),
    log:
        parts.receipt("light-{bundle}", "log"),
    localrule: True


if study.has_work:

    rule cells:
        """Waits for every bundle, on behalf of the tables."""
        input:
            parts.all_bundles,
        output:
            touch(study.gate),
        localrule: True
