"""What the Snakefile asks of the library."""

import atexit
import gc
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fcverse.app.snake.processes import STATE
from fcverse.app.snake.stage import Stage
from fcverse.app.snake.timers import keep_one_timer
from fcverse.core.errors import InputError
from fcverse.core.problems import listing
from fcverse.engine.audit import audit
from fcverse.engine.plans import Job, StoredPlan, digest, log_path, result_path

MAIN_TABLES = ("cells", "icc", "qcfc", "fingerprint", "excluded", "verdict")


class Run:
    """One Snakemake process's view of a study.

    The main process checks the study, plans it and stores the plan. A cluster job, which parses the Snakefile
    again, finds that plan through the environment and does none of this.
    """

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow, self._started = workflow, time.time()
        self._jobs: list[Job] = []
        self._unsound: dict[str, float] = {}
        keep_one_timer()
        gc.set_threshold(100_000)  # collecting while a large graph of jobs is built frees nothing
        variable = f"FCVERSE_PLAN_{digest(str(config.get('name')))}"
        if workflow.is_main_process or variable not in os.environ:
            try:
                os.environ[variable] = str(self._prepare(config))
            except InputError as error:
                sys.exit(listing(error))
            except OSError as error:
                sys.exit(f"fcverse cannot start: {error}")
        self._plan = StoredPlan(Path(os.environ[variable]))
        self._about = self._plan.entry("study")
        self.root = Path(self._about["root"])
        self._mark = STATE / "marks" / self.root.name
        self._mark.mkdir(parents=True, exist_ok=True)
        if max(self._unsound.values(), default=0) >= self._mark.stat().st_mtime - 1:
            self._mark.touch()

    def _prepare(self, config: Mapping[str, Any]) -> Path:
        from fcverse.app.snake.processes import register
        from fcverse.app.snake.progress import show_progress
        from fcverse.app.whole import plan_study, store
        from fcverse.study.files import read_study_files

        files = read_study_files([*self._workflow.configfiles, *self._workflow.overwrite_configfiles])
        study, plan = plan_study(json.loads(json.dumps(config, default=str)), files)
        for notice in plan.notices:
            print(f"Note: {notice}", file=sys.stderr)
        self._jobs = list(plan.jobs.values())
        self._unsound = audit(plan.root, self._jobs)
        for_real = self._workflow.is_main_process and not self._workflow.output_settings.dryrun
        if for_real:
            register(plan.root)
            show_progress(self._workflow, plan)
            atexit.register(self._close, Path.cwd(), study.rerun)
        return store(study, plan, STATE / "plans", remember_batches=for_real)

    def stage(self, pattern: str, droppable: bool = False) -> Stage:
        """The jobs whose names match a pattern, such as `series/{parcellation}`."""
        conda = "conda" in {str(method) for method in self._workflow.deployment_settings.deployment_method}
        light = pattern.partition("/")[0] not in self._about["heavy"]
        dropped = droppable and self._about["drop"]
        return Stage(pattern, self.root, self._plan, self._mark, self._unsound, conda, light, dropped)

    def results(self) -> list[str]:
        """The files that a finished study must have. Listing the cells lets them finish when a summary cannot."""
        needed = {name for job in self._jobs if not job.gathers for name in job.needs.values()}
        return [str(result_path(self.root, job.name)) for job in self._jobs if job.name not in needed]

    def tables(self) -> list[str]:
        return [str(self.root / "tables" / f"{name}.tsv") for name in MAIN_TABLES if self._about["cells"]]

    def finish(self, succeeded: bool) -> None:
        """Vouch for this run's results. After a failure, also sum up the study from what exists."""
        unsound = audit(self.root, self._jobs, trust_since=self._started)
        lacking = {
            job.name for job in self._jobs if job.name in unsound or not result_path(self.root, job.name).exists()
        }
        # An interrupted run, in which nothing failed, should stop at once.
        for job in self._jobs if not succeeded and self._workflow.scheduler.failed else ():
            if job.gathers and lacking & {job.name, *job.needs.values()}:
                lacking.add(job.name)
                log = log_path(self.root, job.name)
                log.parent.mkdir(parents=True, exist_ok=True)
                words = ["-P", "-m", "fcverse.engine.job", str(self.root), str(self._plan.path), job.name, "--partial"]
                with log.open("w") as file:
                    subprocess.run([sys.executable, *words], stdout=file, stderr=subprocess.STDOUT, check=False)

    def _close(self, folder: Path, rerun: list[str]) -> None:
        """At exit, so that it comes after Snakemake's last words, and also when there was nothing to do."""
        from fcverse.app.cli.closing import closing_words

        if self._workflow.scheduler is not None:
            os.chdir(folder)
            print("", closing_words(self.root, {job.name: job for job in self._jobs}, rerun), sep="\n", file=sys.stderr)
