"""Accounts that fit any run that uses tools, and the last resort for a run that nothing else explains."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general import breakdowns, stuck
from tracedig.investigation.rules.general.accounts import Diagnosis, Findings, account
from tracedig.signals.general.endings import converses
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten

LAST_RESORT = 0.03
UNEXPLAINED = Diagnosis("unexplained", None, ("Read the run from this turn, or investigate it with --model.",))


def explain(run: Run, signals: list[Signal]) -> Iterator[Hypothesis]:
    findings, conversation = Findings(signals), run.view(converses)
    yield from stuck.explain(findings, conversation=conversation)
    yield from breakdowns.explain(findings, conversation=conversation)
    yield from _last_resort(run, findings)


def _last_resort(run: Run, findings: Findings) -> Iterator[Hypothesis]:
    """An agent writes most where it commits to a plan or an answer."""
    written = (event for event in run.trace.events if event.role == "agent" and event.thread is None)
    longest = max(written, key=lambda event: len(event.text), default=None)
    if longest is None or not longest.text.strip():
        return
    quote = cite(longest, "The agent commits to its course here.", "mistake")
    summary = (
        f"No rule marks turn {longest.turn} as a mistake, but it is where the agent wrote most: "
        f'"{shorten(quote.quote)}".'
    )
    root = Signal(kind="longest_turn", turn=longest.turn, summary=summary, weight=0.0, citations=[quote])
    yield account(root, findings, UNEXPLAINED, LAST_RESORT)
