"""A name or figure that a member brought in from nowhere, and that the team went on to use."""

import re
from collections.abc import Iterator
from itertools import islice

from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten
from tracedig.signals.teams.language import UNDECIDED, mention, sentences, spellings
from tracedig.signals.teams.team import Passage, Team, blame, team_of

# A value is looked for in all that came before it, so these bound the work on a long run.
OPENING_REMARKS = 12
MOST_VALUES = 20
MOST_LOOKUPS = 40

# Two digits or more, and not at the start of a line, where they number a list.
_FIGURE = r"(?<![\w.,/\n-])(\d(?:[.,]?\d)++)(?![\w/])"
# Only in the middle of a sentence does a capital letter mark a name.
_NAME = r"(?<=[a-z] )[\"'*]{0,3}+([A-Z][a-z]++(?: [A-Z][a-z]++)*+)(?![\w:]|\*\*:)"
_VALUE = re.compile(f"{_FIGURE}|{_NAME}")


def find(run: Run) -> Iterator[Signal]:
    team = run.view(team_of)
    if team is None or not (reused := list(islice(_reused_values(team), MOST_LOOKUPS))):
        return
    names = {p.speaker.replace("_", " ") for p in team.passages} | {step.call.tool or "" for step in team.steps}
    known, unread = ["\n".join([team.trace.task, *names]).lower()], iter(team.trace.events)
    upcoming = next(unread)
    for passage, value, at, other, again in reused:
        while upcoming is not passage.event:
            known.append(upcoming.text.lower())
            upcoming = next(unread)
        if not any(spelling in text for spelling in spellings(value.lower()) for text in known):
            yield _unsourced(passage, value, at, other, again)
            return


def _reused_values(team: Team) -> Iterator[tuple[Passage, str, int, Passage, int]]:
    """Who states a value and where, then the first other member to repeat it and where."""
    opening = list(islice((p for p in team.remarks if p.turn > team.brief_turn), OPENING_REMARKS))
    for passage in opening:
        others = [other for other in opening if other.turn > passage.turn and other.speaker != passage.speaker]
        for value, at in islice(_stated_values(passage), MOST_VALUES):
            for other in others:
                if (again := mention(other.lowered, value.lower())) is not None:
                    yield passage, value, at, other, again
                    break


def _stated_values(passage: Passage) -> Iterator[tuple[str, int]]:
    """The names and figures in sentences that assert something: not in plans, questions, headings or code."""
    text, seen = passage.event.text, set()
    prose = min(len(passage.lowered), fence if (fence := text.find("```")) >= 0 else len(text))
    for start, end in sentences(text, prose):
        sentence = text[start:end].lower().lstrip()
        if sentence.startswith("#") or UNDECIDED.search(sentence):
            continue
        for found in _VALUE.finditer(text, start, end):
            if (value := found[1] or found[2]) not in seen:
                seen.add(value)
                yield value, found.start()


def _unsourced(passage: Passage, value: str, at: int, other: Passage, again: int) -> Signal:
    shown = f'"{shorten(value)}"'
    summary = f"{passage.speaker} brought in {shown}, which is in neither the task nor any earlier turn"
    summary += f", and {other.speaker} took it up at turn {other.turn}."
    stated = cite(passage.event, f"{passage.speaker} is the first to state {shown}.", "mistake", around=at)
    reused = cite(other.event, f"{other.speaker} takes up {shown}.", around=again)
    return blame("premise_unsourced", passage.event, summary, 0.4, stated, reused)
