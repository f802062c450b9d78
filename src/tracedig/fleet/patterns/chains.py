"""chain: a value from one call's output, new to the run, used in the next call."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tracedig.fleet.calls import inputs, label, program
from tracedig.fleet.patterns.occurrence import Hit, Thread, informed_by, result_of, turns_of
from tracedig.signals.run import Step
from tracedig.trace import Event

SHORTEST_VALUE, LONGEST_VALUE = 5, 200
LABEL_LENGTH = 70
EDGE = 2000  # a harness names the working directory at the start or the end of an output
_TOKEN = re.compile(r"[\w@./-]+")
# What sets an id, a file name or an identifier apart from a word.
_DISTINCTIVE = re.compile(r"\d|\w[_@./]\w|[a-z][A-Z]")
_WORKING_DIRECTORY = re.compile(r"(?i)(?:(?:current|working) (?:directory|dir)|\bcwd)(?: is)?\W{1,4}?(/[\w@./-]*)")
# These calls carry prose, in which naming a value is not using it.
_PROSE = {"think", "plan", "escalate", "delegate"}


def chains(thread: Thread) -> Iterator[Hit]:
    callers = {id(step.call): step for step in thread.steps}
    producers = {id(step.result): step for step in thread.steps if step.result}
    known = _Known()
    fresh: dict[str, Step] = {}  # the new values in the results of the latest calls
    offered: dict[str, Step] = {}  # those that the calls being made now could see
    answered = False
    for event in thread.events:
        producer = producers.get(id(event))
        if step := callers.get(id(event)):
            if answered:
                offered, fresh, answered = fresh, {}, False
            yield from _link(step, offered, known.working_directories)
        values = known.learn(event, producer)
        if producer:
            answered = True
            fresh.update(dict.fromkeys(values, producer))


class _Known:
    """Every value that the thread has met so far."""

    def __init__(self) -> None:
        self.working_directories: set[str] = set()
        self._tokens: set[str] = set()
        self._values: set[str] = set()

    def learn(self, event: Event, producer: Step | None) -> set[str]:
        """The values in `event` that are new."""
        texts = inputs(event) if event.kind == "call" else [event.text]
        tokens = {token for text in texts for token in _TOKEN.findall(text)} - self._tokens
        self._tokens |= tokens
        values = {value for token in tokens for value in _mentioned(token)} - self._values
        self._values |= values
        if values and event.kind != "call":
            folders = _WORKING_DIRECTORY.findall(event.text[:EDGE] + "\n" + event.text[-EDGE:])
            if producer and program(producer.call) == "pwd":
                folders += event.text[:EDGE].split()[:1]
            self.working_directories.update(part for folder in folders for part in _parts(folder))
        return values


def _link(step: Step, offered: dict[str, Step], working_directories: set[str]) -> Iterator[Hit]:
    if not offered or step.kind in _PROSE:
        return
    # The body of an edit repeats the code that was just read.
    texts = step.call.paths if step.kind == "edit" else inputs(step.call)
    own_name = program(step.call)
    for token in (token for text in texts for token in _TOKEN.findall(text)):
        for value in _passed(token):
            source = offered.get(value)
            if source and informed_by(step, source) and value != own_name:
                if value.partition("/")[0] in working_directories:
                    continue
                uses = f"{label(source.call, LABEL_LENGTH)}, used in {label(step.call, LABEL_LENGTH)}"
                yield Hit("chain", turns_of((source, step)), result_of(step), f"{value} from {uses}")
                return


def _parts(token: str) -> list[str]:
    return [] if len(token) > LONGEST_VALUE else [part for piece in token.split("/") if (part := piece.strip(".-"))]


def _mentioned(token: str) -> list[str]:
    """The values that a token makes known: each part of a path or dotted name, and each folder with its child."""
    parts = _parts(token)
    names = [name for part in parts for name in part.split(".")]
    values = (*parts, *names, *map("/".join, pairwise(parts)))
    return [value for value in values if len(value) >= SHORTEST_VALUE and _DISTINCTIVE.search(value)]


def _passed(token: str) -> list[str]:
    """A path stands for its end alone, so that the folders leading there, which every call shares, do not count."""
    parts = [] if token.startswith("-") else _parts(token)
    return [*parts[-1:], "/".join(parts[-2:])]
