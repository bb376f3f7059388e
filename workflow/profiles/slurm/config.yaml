# Copy this folder, or give these two on the command line:
#   --default-resources slurm_account=MY_ACCOUNT slurm_partition=MY_PARTITION
# Memory and time follow from the size of each job's data. A retry doubles the one that ran out.
executor: slurm
jobs: 200
local-cores: 2
retries: 2
max-jobs-per-timespan: 120/1m
latency-wait: 60
keep-going: true
rerun-incomplete: true
scheduler: greedy
# After scancel, polling by sacct can hang for good.
slurm-status-command: squeue
# There are no group or array jobs: one failed member would cost its finished siblings their results.
