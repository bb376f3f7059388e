# Every rule runs the script of its name in workflow/scripts/, through fcverse.engine.job.
# Later stages have the higher priority. Cells then finish early, and few jobs are ready for the scheduler to weigh.
JOB = "{params.command:q} > {log:q} 2>&1"
ENVIRONMENT = "../../envs/fcverse.yaml"
