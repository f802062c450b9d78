"""A team that notices it is stuck, starts over, gives up, or is cut off by a crash."""

import re
from collections.abc import Iterator

from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, line_at, shorten
from tracedig.signals.teams.browsing import fell_short
from tracedig.signals.teams.language import affirmed, earliest
from tracedig.signals.teams.team import Passage, Team, in_doubt, remark, team_of

CLOSING_REMARKS = 3

# A coordinator may keep its view of progress as a record with a yes or no for each question.
_NO_PROGRESS_FLAG = re.compile(r'progress\w{0,20}+":\s*+(?:\{\s*+"\w++":\s*+"[^\n]{0,1000}+\s*+"\w++":\s*+)?false')
_STUCK = ("no progress", "not making progress", "going in circles", "we are stuck")
_STARTING_OVER = ("replanning", "new plan", "revised plan", "start over")
_GIVING_UP = (
    *("unable to determine", "unable to find", "unable to proceed", "cannot be determined", "cannot determine"),
    *("cannot proceed", "could not be found", "reach out to", "reaching out", "please contact"),
)


def find(run: Run) -> Iterator[Signal]:
    if team := run.view(team_of):
        notes = [passage for passage in team.passages if passage.own and passage.event.kind in ("reasoning", "text")]
        yield from filter(None, (_stalled(team, notes), _replanned(team, notes), _gave_up(team), _crashed(team)))


def _stalled(team: Team, notes: list[Passage]) -> Signal | None:
    """The last reply before the team first says that it is getting nowhere."""
    for note in (note for note in notes if team.orders and note.turn > team.orders[0].turn):
        flag = _NO_PROGRESS_FLAG.search(note.lowered)
        if (at := flag.end() - 1 if flag else earliest(note.lowered, _STUCK)) is None:
            continue
        order = next(step for step in reversed(team.orders) if step.turn < note.turn)
        if order.result is None:
            return None
        outcome = f"brought back nothing that moved the work on, as {note.speaker} noted at turn {note.turn}"
        signal = fell_short("progress_stalled", order, order.result, outcome, 0.4)
        reason = flag.start() + flag[0].find('": "') + 1 if flag else at
        signal.citations.append(cite(note.event, f"{note.speaker} sees no progress.", around=reason))
        return signal
    return None


def _replanned(team: Team, notes: list[Passage]) -> Signal | None:
    for note in notes if team.steps else ():
        if note.turn > team.steps[0].turn and (at := affirmed(note.lowered[:200], _STARTING_OVER)) is not None:
            return remark("replanned", note.event, at, "dropped the plan and made a new one", 0.3, "effect")
    return None


def _gave_up(team: Team) -> Signal | None:
    for passage in team.remarks_since_tools()[-CLOSING_REMARKS:]:
        if (at := affirmed(passage.lowered, _GIVING_UP)) is not None:
            deed = "gave up, or left the question to someone else"
            return in_doubt(remark("search_abandoned", passage.event, at, deed, 0.4))
    return None


def _crashed(team: Team) -> Signal | None:
    """The framework's own traceback, after which nothing more was said."""
    last = team.passages[-1].event
    if last.role in ("tool", "user") or last.kind == "call" or "\nTraceback (most recent call last)" not in last.text:
        return None
    at = last.text.rfind("Error: ")
    if at < 0:
        return None
    summary = f'The run broke off with "{shorten(line_at(last.text, at), 110)}".'
    citation = cite(last, "The run breaks off here.", "mistake", around=at)
    # A framework may still put out an answer after the crash, and it may be right.
    return in_doubt(Signal(kind="team_crashed", turn=last.turn, summary=summary, weight=0.5, citations=[citation]))
