"""The line of advice on one choice."""

import numpy as np

from fcverse.analyses.verdict.advice import Choice, Lead
from fcverse.analyses.verdict.wording.terms import Terms, listed, number
from fcverse.methods.ranking.criteria import CRITERIA

CLOSE = 0.1
"""Levels that may differ by more than this are not shown to be alike."""


def advice_line(terms: Terms, choice: Choice) -> str:
    line = f"{choice.axis.capitalize()}: {_advice(terms, choice)}"
    here = []
    if choice.passed_over:
        here.append(f"{listed(choice.passed_over, 'or')} holds too much head motion")
    if choice.ruled_out:
        here.append(f"{listed(choice.ruled_out, 'or')} is out of the running")
    if here:
        line += f" With this pipeline's other choices, {', and '.join(here)}."
    if choice.mostly_passed_over:
        line += f" Most pipelines with {listed(choice.mostly_passed_over, 'or')} hold too much head motion."
    return line


def _advice(terms: Terms, choice: Choice) -> str:
    level, lead = choice.level, choice.lead
    if lead is None:
        return f"take {level}."
    if choice.reversal:
        here, there = choice.reversal
        axis = here.contrast.given
        own = _take(terms, here) if here.clear else f"{level} and {here.contrast.other} do not clearly differ"
        return (
            f"it depends on the choice of {axis}. With {axis} {here.contrast.at}, as here, {own}."
            f" With {axis} {there.contrast.at}, {_take(terms, there)}.{_others(choice, here)}"
        )
    if lead.loses:
        return (
            f"it depends on the other choices. This pipeline does well with {level}, which may be luck."
            f" In general, {_take(terms, lead)}.{_others(choice, lead)}"
        )
    if not choice.ties:
        beaten = [one.contrast.other for one in choice.leads if one is not lead]
        rest = f", and beats {listed(beaten)} too" if beaten else ""
        return f"{_take(terms, lead)}{rest}."
    either = f"{'either' if len(choice.ties) == 1 else 'any of'} {listed([level, *choice.ties], 'or')}"
    if lead.wins:
        avoided = listed([one.contrast.other for one in choice.leads if one.wins], "or")
        return f"{either} will do, but not {avoided}; {level} {_gains(terms, lead)}."
    if np.isnan(lead.contrast.reach):
        return "the data cannot choose."
    most, words = abs(lead.gain) + lead.contrast.reach, terms.criterion(lead.criterion)
    differ = "differ" if len(choice.ties) == 1 else f"differ from {level}"
    if most > CLOSE:
        return (
            f"as far as these data can tell, {either} will do, though they may {differ} by {number(most)} in {words}."
        )
    return f"{either} will do; on average they {differ} by at most {number(most)} in {words}."


def _others(choice: Choice, told: Lead) -> str:
    """How the level fares against those that a line has not yet named."""
    rest = [lead for lead in choice.leads if lead.contrast.other != told.contrast.other]
    kinds = {
        "beats": [lead for lead in rest if lead.wins],
        "does not clearly differ from": [lead for lead in rest if not lead.clear],
        "loses to": [lead for lead in rest if lead.loses],
    }
    said = [f"{verb} {listed([lead.contrast.other for lead in leads])}" for verb, leads in kinds.items() if leads]
    return f" On average, {choice.level} {'; it '.join(said)}." if said else ""


def _take(terms: Terms, lead: Lead) -> str:
    return f"take {lead.contrast.level if lead.wins else lead.contrast.other}, which {_gains(terms, lead)}"


def _gains(terms: Terms, lead: Lead) -> str:
    """What the better level of the two gains."""
    size, reach, words = abs(lead.gain), lead.contrast.reach, terms.criterion(lead.criterion)
    worse = lead.contrast.other if lead.wins else lead.contrast.level
    interval = f"{terms.confidence} interval {number(size - reach)} to {number(size + reach)}"
    usually = "on average " if lead.contrast.n_blocks > 1 else ""
    if CRITERIA[lead.criterion].sign < 0:
        return f"{usually}is lower by {number(size)} in {words} than {worse} ({interval})"
    return f"{usually}gains {number(size)} in {words} over {worse} ({interval})"
