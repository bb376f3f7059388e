usage:
  mandatory-flags:
    desc: Install fcverse beside Snakemake first, with `pip install` and the path or address of this repository.
    flags: --keep-going --rerun-incomplete
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
