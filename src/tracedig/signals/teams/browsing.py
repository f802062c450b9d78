"""Orders to a worker, and visits to the web, that did not bring back what was wanted."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tracedig.signals.run import Run, Step
from tracedig.signals.signal import Signal, cite
from tracedig.signals.teams.language import earliest, topic_words
from tracedig.signals.teams.team import WINDOW, Team, blame, quoted, speaker_of, team_of
from tracedig.trace import Event

HEAD = 700  # where a reply says what was done and which page came up
OPENING = 300  # where a worker speaks for itself, before any page
SAME_ORDER = 0.6
FEWEST_TOPIC_WORDS = 4

_ADDRESS = re.compile(r"https?://[^\s)\"'>]{1,300}")
_QUERY = re.compile(r"[?&](?:q|query)=")
_BLOCKED = (
    *("captcha", "access denied", "has been denied", "403 forbidden", "just a moment", "are you a robot"),
    *("verify you are human", "error 404", "404 not found", "page not found", "file not found", "no results found"),
)
_INABILITY = (
    *("i could not", "i couldn't", "i cannot", "i can't", "i was unable", "i am unable", "i'm unable"),
    *("could not convert", "could not transcribe", "could not open", "encountered an error", "an error occurred"),
)


def find(run: Run) -> Iterator[Signal]:
    team = run.view(team_of)
    if team and team.orders:
        checks = (_dead_end, _worker_failed, _off_topic, _order_repeated)
        yield from filter(None, (check(team) for check in checks))


def is_search(reply: Event) -> bool:
    address = _ADDRESS.search(reply.text, 0, HEAD)
    return address is not None and _QUERY.search(address[0]) is not None


def fell_short(kind: str, order: Step, reply: Event, outcome: str, weight: float, at: int = 0) -> Signal:
    """A worker answers for its own reply. For a tool's, whoever called it does."""
    asked = cite(order.call, f"{speaker_of(order.call)} says what is wanted.", "violated")
    if reply.role != "agent":
        sent = cite(order.call, f"{speaker_of(order.call)} makes the request.", "mistake")
        summary = f"{speaker_of(order.call)} sent {quoted(sent)} and {outcome}."
        return blame(kind, order.call, summary, weight, sent, cite(reply, f"It {outcome}.", around=at))
    got = cite(reply, f"{speaker_of(reply)} {outcome}.", "mistake", around=at)
    return blame(kind, reply, f"Asked {quoted(asked)}, {speaker_of(reply)} {outcome}.", weight, asked, got)


def visits(team: Team) -> Iterator[tuple[Step, Event]]:
    return ((step, step.result) for step in team.orders if step.kind == "browse" and step.result)


def _dead_end(team: Team) -> Signal | None:
    for order in team.orders:
        reply = order.result
        if reply and (at := earliest(reply.text[:HEAD].lower(), _BLOCKED)) is not None:
            return fell_short("page_blocked", order, reply, "got a blocked, missing or empty page", 0.4, at)
    return None


def _worker_failed(team: Team) -> Signal | None:
    for order in team.orders:
        reply = order.result
        if reply and reply.role == "agent" and (at := earliest(reply.text[:OPENING].lower(), _INABILITY)) is not None:
            return fell_short("worker_failed", order, reply, "reported that it could not do it", 0.4, at)
    return None


def _off_topic(team: Team) -> Signal | None:
    for order, reply in visits(team):
        # The first line says what the worker did, in the order's own words.
        page = reply.text[:WINDOW].partition("\n")[2].lower()
        if len(page) < HEAD or any(word in page for word in team.topic):
            continue
        wanted = topic_words(order.call.text[:HEAD])
        if len(wanted | team.topic) >= FEWEST_TOPIC_WORDS and not any(word in page for word in wanted):
            return fell_short("page_off_topic", order, reply, "landed on a page that is about something else", 0.5)
    return None


def _order_repeated(team: Team) -> Signal | None:
    for order, again in pairwise(team.orders):
        if order.result is None or order.result.role != "agent" or is_search(order.result):
            continue
        first, second = topic_words(order.call.text[:HEAD]), topic_words(again.call.text[:HEAD])
        if first and len(first & second) >= SAME_ORDER * max(len(first), len(second)):
            outcome = f"replied, but had to be asked much the same again at turn {again.turn}"
            signal = fell_short("order_repeated", order, order.result, outcome, 0.4)
            signal.citations.append(cite(again.call, "Much the same is asked again."))
            return signal
    return None
