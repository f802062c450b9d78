"""Reports, causes, matches and relay requests as text for a model. Quotes are JSON strings, so they stay exact."""

import json
from collections.abc import Iterable, Iterator, Sequence

from tracedig.fleet.triage import Cause, Triage
from tracedig.llm.relay import RelayRequest
from tracedig.render.causes import LONGEST_SENTENCE, caveats
from tracedig.render.figures import counted, share
from tracedig.render.safe import one_line
from tracedig.render.wording import headline, place, provenance
from tracedig.report import Citation, ModelCall, Report

CAUSES_IN_FULL = 5
MATCHES_OF_A_RUN = 2


def report_lines(report: Report) -> Iterator[str]:
    yield one_line(f"{report.trace_id}: {headline(report)}")
    yield one_line(provenance(report))
    yield from _section("Warnings", [*report.warnings, *report.consistency_issues])
    label = "Root cause" if report.verdict == "failure" else "Reason"
    yield "\n" + one_line(f"{label}: {report.root_cause} {report.consequence}")
    if report.first_visible_turn:
        yield f"First visible at turn {report.first_visible_turn}."
    yield from _section("Causal chain", (f"{place(k.turn, k.thread)}: {k.claim}" for k in report.causal_chain))
    yield from _quotes("Evidence", report.evidence)
    yield from _quotes("Context", report.context)
    yield from _section("What to change", report.interventions)
    yield from _section(
        "Candidates", (f"{place(c.turn, c.thread)} ({c.score:.2f}): {c.claim}" for c in report.candidates)
    )
    yield from _section("Compared with passing runs", report.compared_with)


def run_line(report: Report) -> str:
    warned = f", {counted(len(report.warnings), 'warning')}" if report.warnings else ""
    return one_line(f"run={_exact(report.trace_id)}: {headline(report)} ({counted(report.turns, 'turn')}{warned})")


def cause_lines(tally: Triage, causes: list[Cause]) -> Iterator[str]:
    yield f"{counted(tally.runs, 'run')}: {tally.failures:,} failed, {tally.successes:,} passed."
    yield from (note.replace("--outcomes", "outcomes=") for note in caveats(tally))
    for rank, cause in enumerate(causes, 1):
        yield f"\n{rank}. {one_line(cause.cause)}: {counted(cause.failed_runs, 'failed run')}"
        if cause.responsible:
            passes = f"{share(cause.seen_in_successes or 0, cause.successes)} of passes"
            seen = f"{share(cause.seen_in_failures, cause.failures)} of failures"
            yield f"Responsible: {cause.responsible}. Seen in {seen}{f', {passes}' if cause.successes else ''}."
        if cause.intervention and rank <= CAUSES_IN_FULL:
            yield f"Try: {one_line(cause.intervention)}"
        for example in cause.examples[: None if rank <= CAUSES_IN_FULL else 1]:
            at = f", {one_line(place(example.turn, example.thread))}" if example.turn else ""
            yield f"- run={_exact(example.trace_id)}{at}: {one_line(example.root_cause, LONGEST_SENTENCE)}"


def search_lines(found: dict[str, list[str]], searched: int) -> Iterator[str]:
    """`found` has the matches of each run that has any. Across runs, breadth matters more than every match."""
    total = sum(map(len, found.values()))
    where = f" in {len(found):,} of {searched:,} runs" if searched > 1 else ""
    yield f"{counted(total, 'matching message')}{where}."
    for trace_id, lines in found.items():
        if searched > 1:
            rest = f", the first {MATCHES_OF_A_RUN} of {len(lines):,}" if lines[MATCHES_OF_A_RUN:] else ""
            yield f"\nrun={_exact(trace_id)}{rest}:"
        yield from lines[:MATCHES_OF_A_RUN] if searched > 1 else lines


def waiting_lines(requests: list[RelayRequest], calls: Sequence[ModelCall] = ()) -> Iterator[str]:
    """A repair is its first request with the problems appended, so the caller need not read it all again."""
    yield f"Waiting for {counted(len(requests), 'answer')}:"
    rejected = [call for call in calls if call.error]
    for request in requests:
        yield f"- request_id={request.id} ({request.stage})"
        asked = f"{request.instructions}\n\n{request.prompt}"
        if first := next((call for call in rejected if asked.startswith(call.prompt)), None):
            yield f"  This is request {first.id} again, so you need not fetch it. Answer it under its new id."
            problems = asked.removeprefix(first.prompt).partition("\nThe rejected answer:\n")[0]
            yield from (f"  {line}" for line in problems.strip().split("\n"))


def request_lines(request: RelayRequest) -> list[str]:
    schema = json.dumps(request.schema, ensure_ascii=False, separators=(",", ":"))
    return ["# Instructions", request.instructions, "\n# Schema of the answer", schema, "\n# Prompt", request.prompt]


def _section(title: str, items: Iterable[str]) -> list[str]:
    lines = [f"- {one_line(item)}" for item in items]
    return [f"\n{title}:", *lines] if lines else []


def _quotes(title: str, citations: list[Citation]) -> Iterator[str]:
    if citations:
        yield f"\n{title}:"
    for citation in citations:
        yield one_line(f"- {place(citation.turn, citation.thread)}: {citation.claim}")
        yield f"  {_exact(citation.quote)}"


def _exact(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
