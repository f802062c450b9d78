"""Work that has lost touch with the task or with real data."""

from collections.abc import Iterator

from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten
from tracedig.signals.teams.language import affirmed, share_of, topic_words
from tracedig.signals.teams.team import WINDOW, Team, blame, in_doubt, quoted, remark, team_of

FEWEST_TOPIC_WORDS = 4
ON_TASK_SHARE = 0.25
CLOSING = 5  # the last remarks, in which a team that had found its way back would name the task

_STAND_INS = ("data", "values", "numbers", "results", "content", "list", "output")
_MADE_UP = (
    *(f"{kind} {thing}" for kind in ("simulated", "synthetic", "mock", "dummy", "assumed") for thing in _STAND_INS),
    *("hypothetical", "sample data", "example data", "for demonstration", "for the sake of", "educated guess"),
    *("can simulate", "will simulate", "'ll simulate", "let's assume", "let us assume", "will assume", "'ll assume"),
    *("general knowledge", "internal knowledge", "the assumed"),
)
_BY_HAND = (
    *("manually review", "manually check", "manually extract", "manually search", "manual search"),
    *("manually inspect", "manual inspection", "manually access", "i will watch"),
)


def find(run: Run) -> Iterator[Signal]:
    if team := run.view(team_of):
        yield from _task_replaced(team)
        yield from _made_up(team)
        yield from _checked_by_hand(team)


def _task_replaced(team: Team) -> Iterator[Signal]:
    if not team.brief or team.task[:100] in team.brief[0].lowered or len(team.topic) < FEWEST_TOPIC_WORDS:
        return
    opening = team.brief[0]
    words = topic_words(" ".join(passage.lowered for passage in team.brief))
    # A short opening may only hand the task on. One that says much, and none of it about the task, replaces it.
    if len(words) >= 5 * FEWEST_TOPIC_WORDS and share_of(team.topic, words) < ON_TASK_SHARE:
        citation = cite(opening.event, "The brief sets another task.", "mistake", around=_line_taken_up(team))
        summary = f'The task was "{shorten(team.trace.task)}", but {opening.speaker} briefed the team on something else'
        signal = blame("task_replaced", opening.event, f"{summary}: {quoted(citation)}.", 0.8, citation)
        if not any(share_of(team.topic, topic_words(p.lowered)) >= ON_TASK_SHARE for p in team.remarks[-CLOSING:]):
            signal.harm, signal.certainty = "unmet_request", 0.7
        yield signal


def _line_taken_up(team: Team) -> str:
    """The line of the brief that has most in common with what the team said next."""
    replies = topic_words(" ".join(passage.lowered for passage in team.contributions[len(team.brief) :][:3]))
    return max(team.brief[0].event.text[:WINDOW].splitlines(), key=lambda line: len(topic_words(line) & replies))


def _made_up(team: Team) -> Iterator[Signal]:
    # Where the task itself speaks of a hypothetical case or a simulation, so may the team.
    phrases = [phrase for phrase in _MADE_UP if max(phrase.split(), key=len)[:6] not in team.task]
    for passage in team.contributions:
        if (at := affirmed(passage.lowered, phrases)) is not None:
            deed = "fell back on an assumption or stand-in data"
            yield in_doubt(remark("data_assumed", passage.event, at, deed, 0.6))
            return


def _checked_by_hand(team: Team) -> Iterator[Signal]:
    for passage in team.remarks_since_tools():
        if (at := affirmed(passage.lowered, _BY_HAND)) is not None:
            deed = "turned to checking by hand, and no tool was used from then on"
            yield in_doubt(remark("checked_by_hand", passage.event, at, deed, 0.5))
            return
