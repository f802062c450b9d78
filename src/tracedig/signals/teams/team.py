"""A run seen as teamwork: who said what in their own words, and what came from outside."""

import re
from functools import cached_property

from msgspec import Struct

from tracedig.report import Citation, Part
from tracedig.signals.run import Run, Step
from tracedig.signals.signal import Signal, cite, shorten
from tracedig.signals.teams.language import topic_words
from tracedig.trace import Event

# How much of one message is read. It bounds the work on a huge output.
WINDOW = 12_000
QUOTED_LENGTH = 110

_PASTED_PAGE = re.compile(r"\w{1,12}: (?:\w{3,5}://|[^\n]{1,500}+\nTitle: )")


class Passage(Struct, gc=False):
    event: Event
    lowered: str
    own: bool  # an agent's words or code, not something that it was shown

    @property
    def turn(self) -> int:
        return self.event.turn

    @property
    def speaker(self) -> str:
        return speaker_of(self.event)

    @property
    def whole(self) -> str:
        """All of it in lower case, for saying that something is not there."""
        return self.lowered if len(self.event.text) <= WINDOW else self.event.text.lower()


class Team:
    """The main thread of a run in which agents confer, or one agent researches."""

    def __init__(self, run: Run) -> None:
        self.trace = trace = run.trace
        self.task = trace.task[:WINDOW].lower()
        self.steps = [step for step in run.steps if step.thread is None]
        self.passages = [
            Passage(event, event.text[:WINDOW].lower(), self._is_own(event))
            for event in trace.events
            if event.thread is None and event.role != "system" and event.text.strip()
        ]
        # What was said or written for others to act on. A coordinator's notes to itself are left out.
        self.contributions = [p for p in self.passages if p.own and p.event.kind != "reasoning"]
        self.remarks = [p for p in self.contributions if p.event.kind != "call"]

    @cached_property
    def topic(self) -> set[str]:
        return topic_words(self.task)

    @cached_property
    def brief(self) -> list[Passage]:
        """The opening message, where an agent and not the user puts the task to the team."""
        opening = self.passages[0]
        if not opening.own or not self.task or len(self.passages) == 1:
            return []
        return [passage for passage in self.contributions if passage.turn == opening.turn]

    @property
    def brief_turn(self) -> int:
        """0 where there is no brief."""
        return self.brief[0].turn if self.brief else 0

    @cached_property
    def orders(self) -> list[Step]:
        """Work handed to another agent, and visits to the web."""
        return [step for step in self.steps if step.kind in ("browse", "delegate")]

    @cached_property
    def executions(self) -> list[Step]:
        """One step for each time that code was run: blocks that share a result count once, as the last of them."""
        return list({id(step.result): step for step in self.steps if step.call.command and step.result}.values())

    def remarks_since_tools(self) -> list[Passage]:
        """What was said after the brief and the last call."""
        since = max(self.steps[-1].turn if self.steps else 0, self.brief_turn)
        return [passage for passage in self.remarks if passage.turn > since]

    def call_of(self, result: Event) -> Event | None:
        return self.trace.events[result.pair] if result.kind == "result" and result.pair is not None else None

    def _is_own(self, event: Event) -> bool:
        if event.role != "agent" or _PASTED_PAGE.match(event.text):
            return False
        call = self.call_of(event)
        return call is None or call.tool_kind != "browse"


def team_of(run: Run) -> Team | None:
    """None for any other kind of run. Ask through `run.view`."""
    if run.trace.patch is not None:
        return None
    speakers = {e.speaker for e in run.trace.events if e.speaker and e.role == "agent" and e.thread is None}
    if not (len(speakers) > 1 or _researches(run) or (speakers and _confers_alone(run))):
        return None
    if any(step.kind in ("edit", "act") and not step.call.command for step in run.steps):
        return None
    team = Team(run)
    return team if team.passages else None


def _researches(run: Run) -> bool:
    return 2 * sum(step.kind == "browse" for step in run.steps) > len(run.steps)


def _confers_alone(run: Run) -> bool:
    """A team in which only one member got to speak: it opens the run, or goes on talking with no user to talk to."""
    if any(step.kind in ("edit", "test") for step in run.steps):
        return False
    events = run.trace.events
    users = sum(event.role == "user" for event in events)
    talk = {event.turn for event in events if event.role == "agent"} - {step.turn for step in run.steps}
    return users == 0 or (users == 1 and len(talk) > 1)


def speaker_of(event: Event) -> str:
    return shorten(event.speaker, 60) if event.speaker else "The agent"


def quoted(citation: Citation) -> str:
    line = citation.quote.partition("\n")[0].rstrip(" .")
    return f'"{shorten(line, QUOTED_LENGTH)}"'


def blame(kind: str, event: Event, summary: str, weight: float, *citations: Citation) -> Signal:
    """A finding about one speaker's turn."""
    facts: dict[str, str | int] = {"speaker": event.speaker} if event.speaker else {}
    return Signal(kind=kind, turn=event.turn, summary=summary, weight=weight, citations=list(citations), facts=facts)


def remark(kind: str, event: Event, at: int, deed: str, weight: float, part: Part = "mistake") -> Signal:
    """A finding that the speaker's own words show. `deed` follows the speaker's name."""
    sentence = f"{speaker_of(event)} {deed}"
    citation = cite(event, f"{sentence}.", part, around=at)
    return blame(kind, event, f"{sentence}: {quoted(citation)}.", weight, citation)


def in_doubt(signal: Signal) -> Signal:
    """Mark a finding that keeps a run from being cleared, though it does not prove that the answer is wrong."""
    signal.harm, signal.certainty = "unmet_request", 0.5
    return signal
