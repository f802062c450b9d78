"""The causes of failure, for a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tracedig.fleet.triage import Cause, Example, Triage
from tracedig.render.figures import counted, share
from tracedig.render.safe import one_line

HEADINGS = {
    "agent": "The agent's failures",
    "user": "Caused by the user",
    "grader": "Caused by the task or its grader",
    "environment": "Caused by the infrastructure",
    None: "Not explained",
}
LONGEST_CAUSE, LONGEST_SENTENCE = 160, 300


def top_causes(triage: Triage, count: int) -> RenderableType:
    """A table of the `count` causes that explain most failures, and what is left over."""
    causes = [cause for cause in triage.causes() if cause.responsible]
    parts: list[RenderableType] = [Text(_totals(triage), style="bold")]
    if causes:
        parts.append(_table(causes[:count]))
    rest = []
    if others := causes[count:]:
        rest.append(f"{sum(cause.failed_runs for cause in others):,} with {counted(len(others), 'other cause')}")
    if unexplained := triage.failures - sum(cause.failed_runs for cause in causes):
        rest.append(f"{unexplained:,} unexplained")
    if rest:
        parts.append(Text(f"{'Other failed' if causes else 'Failed'} runs: {', '.join(rest)}."))
    return Group(*parts, *(Text(note, style="yellow") for note in caveats(triage)))


def all_causes(triage: Triage, in_full: int) -> RenderableType:
    """Every cause, under whoever was responsible, with examples and an intervention for each party's first few."""
    causes = triage.causes()
    parts: list[RenderableType] = [Text(_totals(triage), style="bold")]
    parts += [Text(note, style="yellow") for note in caveats(triage)]
    for responsible, heading in HEADINGS.items():
        if ranked := [cause for cause in causes if cause.responsible == responsible]:
            runs = sum(cause.failed_runs for cause in ranked)
            parts.append(Text(f"\n{heading}: {runs:,} of {counted(triage.failures, 'failed run')}", "bold underline"))
            parts += [part for rank, cause in enumerate(ranked[:in_full], 1) for part in _entry(rank, cause)]
            if rest := ranked[in_full:]:
                parts += [Text(f"\n{len(rest):,} more, which a larger --top shows in full:"), _table(rest)]
    return Group(*parts)


def caveats(triage: Triage) -> list[str]:
    """What a reader must know before trusting the counts."""
    notes = []
    if triage.outcomes_from_verdicts:
        notes.append(
            f"{counted(triage.outcomes_from_verdicts, 'run')} had no recorded outcome, so the verdict stands in for it."
            " Pass --outcomes to count real results."
        )
    if triage.undecided:
        notes.append(f"Left out: {counted(triage.undecided, 'inconclusive run')} with no recorded outcome.")
    return notes


def _totals(triage: Triage) -> str:
    return f"{counted(triage.runs, 'run')}: {triage.failures:,} failed, {triage.successes:,} passed."


def _table(causes: list[Cause]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Explains", justify="right", overflow="fold")
    table.add_column("Cause", overflow="fold")
    for heading in ("Seen in failures", "Seen in passes"):
        table.add_column(heading, justify="right", overflow="fold")
    for cause in causes:
        party = "" if cause.responsible == "agent" else f" ({cause.responsible})"
        weak = " (as common in passes)" if _is_as_common_in_passes(cause) else ""
        table.add_row(
            f"{cause.failed_runs:,}",
            Text.assemble(one_line(cause.cause, LONGEST_CAUSE), (party, "cyan"), (weak, "yellow")),
            share(cause.seen_in_failures, cause.failures),
            share(cause.seen_in_successes or 0, cause.successes),
        )
    return table


def _entry(rank: int, cause: Cause) -> Iterator[RenderableType]:
    details = Table.grid(padding=(0, 1))
    details.add_column(style="dim", no_wrap=True)
    details.add_column(overflow="fold")
    if cause.responsible:
        title = one_line(cause.cause, LONGEST_CAUSE)
        yield Text.assemble((f"\n{rank}. {title}", "bold"), f"  {counted(cause.failed_runs, 'failed run')}")
        details.add_row("Seen in", _signs(cause))
        tokens = "" if cause.wasted_tokens is None else f", {counted(cause.wasted_tokens, 'token')}"
        details.add_row("Wasted", counted(cause.wasted_turns, "turn") + tokens)
    if cause.intervention:
        details.add_row("Try", Text(one_line(cause.intervention, LONGEST_SENTENCE), style="green"))
    for example in cause.examples:
        details.add_row("Example", _example(example))
    yield Padding(details, (0, 0, 0, 3), expand=False)


def _is_as_common_in_passes(cause: Cause) -> bool:
    return cause.rate_in_successes is not None and cause.rate_in_successes >= (cause.rate_in_failures or 0)


def _signs(cause: Cause) -> str:
    failures = f"{share(cause.seen_in_failures, cause.failures)} of failures"
    if cause.rate_in_successes is None:
        return f"{failures}; there are no passes to compare with"
    weak = ", so it does not set failures apart" if _is_as_common_in_passes(cause) else ""
    return f"{failures}, {share(cause.seen_in_successes or 0, cause.successes)} of passes{weak}"


def _example(example: Example) -> Text:
    return Text.assemble((one_line(example.place), "cyan"), "\n", one_line(example.root_cause, LONGEST_SENTENCE))
