"""Who was tested, when, and given what, in plain words."""

from collections import Counter
from collections.abc import Sequence

from fcverse.analyses.hypothesis.question import Question
from fcverse.analyses.hypothesis.sample import Headcount


def who_was_tested(question: Question, counts: Sequence[Headcount], whole: Headcount) -> str:
    """The numbers are those of the pipeline that keeps the most subjects."""
    most, fewest = max(counts, key=lambda count: count.subjects), min(count.subjects for count in counts)
    sentences = [_tested(question, most, fewest), _informing(question, most), _left_out(most, whole)]
    sentences.append(_adjusted(question, counts))
    if straight := list(dict.fromkeys(name for count in counts for name in count.straight)):
        where = "" if all(count.straight == straight for count in counts) else " in some pipelines"
        sentences.append(f"There are too few subjects{where} to let the effect of {listed(straight, 'or')} curve.")
    if not most.groups:
        sentences.append(f"Only a straight line in {question.variable} was tested.")
    return " ".join(filter(None, sentences))


def adjusted_for(counts: Sequence[Headcount]) -> list[str]:
    """Scans may be equally long in one pipeline and not in another."""
    uses = Counter(name for count in counts for name in count.adjusted_for)
    return [name if number == len(counts) else f"{name} (in some pipelines)" for name, number in uses.items()]


def _tested(question: Question, most: Headcount, fewest: int) -> str:
    text = f"Tested {'within' if question.design == 'within' else 'in'} {most.subjects:,} subjects"
    if most.groups:
        text += f" ({_by_group(question, most.groups)})"
    if most.sites > 1:
        text += f" from {most.sites} sites"
    if most.families < most.subjects:
        text += f" in {most.families:,} families"
    text += f", {_when(question, most)}"
    return f"{text}; some pipelines keep only {fewest:,}." if fewest < most.subjects else f"{text}."


def _by_group(question: Question, counts: dict[str, int]) -> str:
    speaks_for_itself = question.groups and question.design != "within" and not question.groups[0].isdigit()
    prefix = "" if speaks_for_itself else f"with {question.variable} "
    return ", ".join(f"{count:,} {prefix}{group}" for group, count in counts.items())


def _informing(question: Question, count: Headcount) -> str:
    total = sum(count.informing.values())
    if total == count.subjects:
        return ""
    if question.design == "within":
        return f"The test rests on the {total:,} in whom {question.variable} varies."
    given = listed(count.limited_by)
    if not question.groups:
        return f"Given {given}, only {total:,} can be compared with someone of another {question.variable}."
    return f"Given {given}, only {total:,} ({_by_group(question, count.informing)}) can be compared with another group."


def _left_out(most: Headcount, whole: Headcount) -> str:
    left = [f"{count:,} who {agreeing(reason, count)}" for reason, count in whole.left_out.items()]
    if whole.subjects > most.subjects:
        left.append(f"{whole.subjects - most.subjects:,} whose scans were excluded or lack a value")
    return f"Left out: {listed(left)}." if left else ""


def _adjusted(question: Question, counts: Sequence[Headcount]) -> str:
    tied = f"session, which {question.variable} follows too closely to be told from it"
    unadjusted = [tied if name == "session" and question.design == "within" else name for name in question.unadjusted]
    if any(count.dof_left for count in counts):
        unadjusted.append(f"the degrees of freedom, which differ with {question.variable} in equally long scans")
    text = f"Adjusted for {listed(adjusted_for(counts)) or 'nothing'}"
    return f"{text}; not for {listed(unadjusted, 'or')}." if unadjusted else f"{text}, and for nothing else."


def _when(question: Question, count: Headcount) -> str:
    sessions = count.sessions
    task = f"{question.task} " if question.task else ""
    if question.design == "change":
        return f"on {task}{question.time} {sessions[1]} less {sessions[0]}"
    names = listed(sessions) if len(sessions) <= 6 else f"{sessions[0]} to {sessions[-1]}"
    when = f"{question.time}{'s' if len(sessions) > 1 else ''} {names}" if sessions else ""
    if question.design == "within":
        return f"across the {task}scans of {when or 'their one session'}"
    scans = f"the mean of each one's {task}scans" if count.averaged else f"one {task}scan each"
    return f"on {scans} from {when}" if when else f"on {scans}"


def agreeing(reason: str, count: int) -> str:
    """A reason to leave someone out, with its verb in the plural if there are several."""
    verb, _, rest = reason.partition(" ")
    return reason if count == 1 else f"{ {'has': 'have', 'is': 'are', 'lacks': 'lack'}[verb] } {rest}"


def listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)
