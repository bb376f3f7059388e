"""What a cell's prediction job keeps in its result, for the job that gathers the cells and for other studies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcverse.analyses.prediction.analysis import CellFindings, SessionCell
from fcverse.analyses.prediction.contrasts import HeldOutPredictions, contrast_table
from fcverse.analyses.prediction.summary import summary_table, with_family_wise_p
from fcverse.analyses.prediction.tables import Tests, stacked
from fcverse.core.errors import Infeasible
from fcverse.core.registry import Method
from fcverse.engine.results import Result, Writer
from fcverse.study.axes import Place


def save_tests(out: Writer, tests: Tests) -> None:
    out.note("tests", tests.rows.to_dict("list"))
    out.array("tests_r", tests.r)


def save_findings(out: Writer, found: CellFindings, cell: SessionCell, estimator: Method) -> None:
    save_tests(out, found.tests)
    out.note("trials", found.trials.to_dict("list"))
    out.note(
        "held_out", [{"labels": one.labels, "subjects": one.subjects, "units": one.units} for one in found.held_out]
    )
    for index, one in enumerate(found.held_out):
        out.array(f"held_out/{index}", one.values)
        out.array(f"by_chance/{index}", one.by_chance)
    families = [] if cell.design.family is None else sorted(set(cell.design.family))
    out.note("training", {"subjects": np.unique(cell.design.subject), "families": families, "estimator": estimator})
    out.note("parcels", {"names": cell.names})
    for outcome, signs in found.consensus.items():
        out.array(f"consensus/{outcome}", signs)
    for outcome, models in found.models.items():
        for kind, model in models.items():
            for part, values in vars(model).items():
                if values is not None:
                    out.array(f"{kind}/{outcome}/{part}", values)


def tests_of(result: Result) -> Tests:
    return Tests(pd.DataFrame(result.note("tests")), result["tests_r"])


def held_out_of(result: Result, place: Place) -> list[HeldOutPredictions]:
    """The real predictions for each outcome, validation and session."""
    return [
        HeldOutPredictions(
            place | one["labels"],
            np.array(one["subjects"], str),
            result[f"held_out/{index}"],
            np.array(one["units"], str),
            result[f"by_chance/{index}"],
        )
        for index, one in enumerate(result.note("held_out"))
    ]


class GatheredCells:
    """Collects the results of cells, and gives the tables that rest on all of them."""

    def __init__(self) -> None:
        self._tests, self._trials, self._held_out = list[Tests](), list[pd.DataFrame](), list[HeldOutPredictions]()
        self._axes: list[str] = []

    def add(self, place: Place, result: Result) -> None:
        tests, self._axes = tests_of(result), list(place)
        self._tests.append(Tests(tests.rows.assign(**place), tests.r))
        if "trials" in result:  # which another study's models lack
            self._trials.append(pd.DataFrame(result.note("trials")))
            self._held_out += held_out_of(result, place)

    def tables(self, motion: Sequence[str]) -> dict[str, pd.DataFrame]:
        if not self._tests:
            raise Infeasible("no FC cell has a prediction")
        rows = with_family_wise_p(Tests.joined(self._tests))
        return {
            "prediction": rows,
            "prediction_summary": summary_table(rows, stacked(self._trials), self._axes, motion),
            "prediction_tests": contrast_table(self._held_out, self._axes),
        }
