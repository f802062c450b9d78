"""Finds the ways of working that recur in agents' tool calls, whatever the format."""

from collections.abc import Callable, Iterable

from tracedig.fleet.patterns.chains import chains
from tracedig.fleet.patterns.changes import branches, refinements, verifications
from tracedig.fleet.patterns.checklists import checklists
from tracedig.fleet.patterns.escalations import escalations
from tracedig.fleet.patterns.loops import loops
from tracedig.fleet.patterns.occurrence import Hit, Occurrence, Thread
from tracedig.fleet.patterns.plans import written_plans
from tracedig.fleet.patterns.retries import retries
from tracedig.signals.run import Run
from tracedig.trace import Trace

__all__ = ["Occurrence", "find_patterns"]

FINDERS: tuple[Callable[[Thread], Iterable[Hit]], ...] = (
    retries,
    verifications,
    refinements,
    chains,
    written_plans,
    checklists,
    branches,
    escalations,
    loops,
)


def find_patterns(trace: Trace) -> list[Occurrence]:
    """Every occurrence of the seven patterns, and every loop, thread by thread in order of their first turns."""
    return [
        Occurrence(
            source=trace.source,
            trace_id=trace.trace_id,
            task_id=trace.task_id,
            trial=trace.trial,
            pattern=hit.pattern,
            thread=name,
            turns=hit.turns,
            result=hit.result,
            summary=hit.summary,
            format=trace.format,
            agent_model=trace.model,
            outcome=trace.outcome,
        )
        for name, thread in threads_of(trace).items()
        for hit in sorted((hit for find in FINDERS for hit in find(thread)), key=lambda hit: hit.turns[0])
    ]


def threads_of(trace: Trace) -> dict[str | None, Thread]:
    threads: dict[str | None, Thread] = {}
    for event in trace.events:
        if event.thread not in threads:
            threads[event.thread] = Thread()
        threads[event.thread].events.append(event)
    for step in Run(trace).steps:
        # In some benchmarks the simulated user has tools too.
        if step.call.role == "agent":
            threads[step.thread].steps.append(step)
    return threads
