"""Where a team's work usually goes astray when no turn shows it: its first source, or its first attempt."""

from collections.abc import Iterator

from tracedig.investigation.rules.teams.diagnoses import FIRST_ATTEMPT, FIRST_SOURCE, Reading
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal, cite, cite_line, shorten
from tracedig.signals.teams.browsing import fell_short, is_search, visits
from tracedig.signals.teams.code import complaint_of
from tracedig.signals.teams.team import Team, blame, quoted, speaker_of


def guesses(team: Team) -> Iterator[tuple[Signal, Reading]]:
    if source := _first_source(team):
        yield source, FIRST_SOURCE
    elif team.executions:
        yield _first_code(team.executions[0]), FIRST_ATTEMPT
    elif proposal := _first_proposal(team):
        yield proposal, FIRST_ATTEMPT


def _first_source(team: Team) -> Signal | None:
    """A first search only lists the options. The step after it commits the team to one."""
    for place, (order, reply) in enumerate(visits(team)):
        if place or not is_search(reply):
            return fell_short("first_source", order, reply, "brought back the first material that the run built on", 0)
    return None


def _first_code(step: Step) -> Signal:
    author = speaker_of(step.call)
    citations = [cite_line(step.call, f"{author} writes the first code.", "mistake")]
    summary = f"{author} set the team's approach with the first code that it ran"
    if step.failed and step.result:
        complaint = complaint_of(step.result)
        summary += f', which failed at once with "{shorten(complaint)}"'
        citations.append(cite_line(step.result, "The code fails.", around=complaint))
    return blame("first_attempt", step.call, f"{summary}.", 0, *citations)


def _first_proposal(team: Team) -> Signal | None:
    first = next((passage for passage in team.remarks if passage.turn > team.brief_turn), None)
    if first is None:
        return None
    words = cite(first.event, f"{first.speaker} sets the approach.", "mistake")
    return blame("first_attempt", first.event, f"{first.speaker} set the team's approach: {quoted(words)}.", 0, words)
