"""What the page of one run is drawn from."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tracedig.investigation.artifacts import Artifacts, Investigation
from tracedig.investigation.reporting import GUESS, GUESS_BELOW
from tracedig.render.graphs import to_dot, to_mermaid
from tracedig.render.markdown import to_markdown
from tracedig.report import Report, Spend
from tracedig.signals.folding import Repeat, fold
from tracedig.trace import Event, Trace


class ShownEvent(Struct, omit_defaults=True, gc=False):
    turn: int
    role: str
    kind: str
    text: str
    thread: str | None = None
    speaker: str | None = None
    tool: str | None = None
    marker: str | None = None
    failed: bool = False
    exit_code: int | None = None
    fields: list[tuple[str, str]] | None = None  # a call's arguments, decoded


class RunData(Struct, kw_only=True):
    report: Report
    guess: bool
    finding: str
    spent: Spend
    artifacts: Artifacts
    trace: Trace  # without its events
    events: list[ShownEvent]
    repeats: list[Repeat]
    exports: dict[str, str]


def run_data(trace: Trace, investigation: Investigation, *, exported: Report) -> RunData:
    """`exported` is the report as it may leave the page, through the clipboard."""
    report, artifacts = investigation.report, investigation.artifacts
    return RunData(
        report=report,
        guess=is_guess(report),
        finding=finding(report),
        spent=Spend.total(report.spend.values()),
        # Prompts repeat the transcript several times over.
        artifacts=replace(artifacts, model_calls=[replace(call, prompt="") for call in artifacts.model_calls]),
        trace=replace(trace, events=[], reference=trace.reference and replace(trace.reference, passing_runs=[])),
        events=[_shown(event) for event in trace.events],
        repeats=fold(trace.events),
        exports={
            "markdown": to_markdown(exported),
            "mermaid": to_mermaid(exported.causal_graph),
            "dot": to_dot(exported.causal_graph),
        },
    )


def is_guess(report: Report) -> bool:
    return report.first_failure_turn is not None and report.confidence < GUESS_BELOW


def finding(report: Report) -> str:
    """The root cause without the words that mark a guess, since the page marks it in its own way."""
    return report.root_cause.removeprefix(GUESS).strip()


def _shown(event: Event) -> ShownEvent:
    fields = [field for name, value in (event.arguments or {}).items() for field in _fields(name, value)]
    return ShownEvent(
        event.turn,
        event.role,
        event.kind,
        event.text,
        event.thread,
        event.speaker,
        event.tool,
        event.marker,
        event.status == "failed",
        event.exit_code,
        fields or None,
    )


def _fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A nested value stays JSON unless that would escape a string in it, and so hide a quote of that string."""
    if isinstance(value, str):
        yield name, value
    elif "\\" not in (encoded := json.dumps(value, ensure_ascii=False)):
        yield name, encoded
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(f"{name}.{key}", item)
