"""The playbook, in full as Markdown and in brief for a terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tracedig.fleet.patterns.occurrence import PATTERNS, Pattern
from tracedig.fleet.playbook import Cohort, CommonError, Playbook, Tally
from tracedig.render.figures import counted, share
from tracedig.render.safe import markdown_text, one_line

if TYPE_CHECKING:
    from rich.console import RenderableType

Rows = list[Sequence[str]]  # the first is the heading

MEANINGS: dict[Pattern, str] = {
    "retry": "The same tool again after a failure, with changed input. It worked if the new call did.",
    "verify": "A test, lint or type check within three calls of a change. It worked if the check passed.",
    "refine": "One file edited three or more times, with shrinking changes. It worked if the next check passed.",
    "chain": "A value from one call's output, new to the run, used in the next call. It worked if that call did.",
    "decompose": "A plan, then its steps carried out in order. It worked if the last step did, or all were ticked off.",
    "branch": "Changes abandoned by reset, checkout, stash or undo. It worked if the next change passed its check.",
    "escalate": "Turning to a person or an outside channel. It worked if the call went through.",
    "loop": "An identical call again, with nothing new done in between. It worked if a failing call came right.",
}
ERRORS_IN_FULL, ERRORS_IN_BRIEF = 15, 5
TURNS_SHOWN = 8


def playbook_markdown(playbook: Playbook, files_refused: int, files_skipped: int) -> str:
    blocks = ["# Playbook", "## Coverage", *_coverage(playbook, files_refused, files_skipped)]
    blocks += [f"> **Warning.** {markdown_text(warning)}" for warning in playbook.warnings()]
    blocks += ["## Patterns", _markdown_table(_overview(playbook.overall))]
    blocks.append(
        "*Worked* is out of the occurrences whose result is known. The last columns give the share of runs with at"
        " least one occurrence; a gap between them is an association, and need not be a cause."
    )
    if playbook.by:
        blocks += [f"## By {playbook.by}", _markdown_table(_shifts(playbook))]
    blocks.append("## Examples")
    for pattern in PATTERNS:
        blocks += [f"### {pattern}", MEANINGS[pattern], "\n".join(_examples(playbook, pattern)) or "None was found."]
    blocks += ["## Errors and recoveries", "A recovery worked if the next try at the same thing succeeded."]
    errors = playbook.common_errors(ERRORS_IN_FULL)
    for name, error in errors:
        blocks += [f"### {markdown_text(name)}", f"{_frequency(error)}.", _markdown_table(_recoveries(error))]
    return "\n\n".join(blocks if errors else [*blocks[:-1], "No call failed."]) + "\n"


def playbook_brief(playbook: Playbook) -> "RenderableType":
    from rich.console import Group
    from rich.text import Text

    parts: list[RenderableType] = [Text(_runs(playbook), style="bold"), _terminal_table(_overview(playbook.overall))]
    if playbook.by:
        parts += [Text(f"\nBy {playbook.by}", style="bold"), _terminal_table(_shifts(playbook))]
    for name, error in playbook.common_errors(ERRORS_IN_BRIEF):
        parts.append(Text.assemble((f"\n{one_line(name)}", "bold"), f"  {_frequency(error)}"))
        parts.append(_terminal_table([row[:-1] for row in _recoveries(error)[:4]]))
    return Group(*parts)


def _runs(playbook: Playbook) -> str:
    runs = playbook.overall.runs
    outcomes = f"{runs['success']:,} passed, {runs['failure']:,} failed, {runs[None]:,} with no recorded outcome"
    return f"{counted(runs.total(), 'run')} ({outcomes}), {counted(playbook.overall.calls, 'tool call')}."


def _coverage(playbook: Playbook, files_refused: int, files_skipped: int) -> Iterator[str]:
    formats = sorted(playbook.formats.items())
    counts = {**playbook.coverage, "files_refused": files_refused, "files_that_are_not_traces": files_skipped}
    yield _runs(playbook)
    yield _markdown_table(
        [("Format", "Runs", "Tool calls"), *((name, f"{c.runs.total():,}", f"{c.calls:,}") for name, c in formats)]
    )
    yield "\n".join(f"- {name.replace('_', ' ').capitalize()}: {count:,}" for name, count in counts.items())


def _worked(tally: Tally) -> str:
    return share(tally.results["worked"], tally.judged)


def _overview(cohort: Cohort) -> Rows:
    rows: Rows = [("Pattern", "Count", "Worked", "Unknown", "In passing runs", "In failing runs")]
    for pattern, tally in cohort.patterns.items():
        in_runs = (share(tally.runs[outcome], cohort.runs[outcome]) for outcome in ("success", "failure"))
        rows.append((pattern, f"{tally.results.total():,}", _worked(tally), f"{tally.results['unknown']:,}", *in_runs))
    return rows


def _shifts(playbook: Playbook) -> Rows:
    rows: Rows = [("Pattern", str(playbook.by).capitalize(), "In runs", "Per 100 calls", "Worked")]
    for pattern in (pattern for pattern in PATTERNS if playbook.overall.patterns[pattern].results):
        for place, (name, cohort) in enumerate(sorted(playbook.groups.items())):
            tally = cohort.patterns[pattern]
            in_runs = share(tally.runs.total(), cohort.runs.total())
            density = f"{100 * tally.results.total() / cohort.calls:.1f}" if cohort.calls else "-"
            rows.append(("" if place else pattern, name, in_runs, density, _worked(tally)))
    return rows


def _examples(playbook: Playbook, pattern: Pattern) -> Iterator[str]:
    for example in playbook.examples[pattern]:
        place = _place(example.trace_id, example.turns, example.thread)
        yield f"- **{example.result}**: {markdown_text(place)}: {markdown_text(example.summary)}"


def _place(trace_id: str, turns: list[int], thread: str | None) -> str:
    listed = ", ".join(map(str, turns)) if len(turns) <= TURNS_SHOWN else f"{turns[0]} to {turns[-1]}"
    return f"{trace_id}, turn{'s' if len(turns) > 1 else ''} {listed}" + (f" of {thread}" if thread else "")


def _frequency(error: CommonError) -> str:
    return f"{counted(error.count, 'time')} in {counted(error.runs, 'run')}"


def _recoveries(error: CommonError) -> Rows:
    rows: Rows = [("What the agent did next", "Tried", "Worked", "Example")]
    for response, tally in sorted(error.responses.items(), key=lambda item: (-item[1].results.total(), item[0])):
        example = error.examples[response]
        place = _place(example.trace_id, [example.turn], example.thread)
        rows.append((response, f"{tally.results.total():,}", _worked(tally), place))
    return rows


def _markdown_table(rows: Rows) -> str:
    lines = [" | ".join(map(markdown_text, row)) for row in rows]
    return "\n".join(f"| {line} |" for line in (lines[0], " | ".join("---" for _ in rows[0]), *lines[1:]))


def _terminal_table(rows: Rows) -> "RenderableType":
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="dim")
    for place, heading in enumerate(rows[0]):
        table.add_column(heading, justify="right" if place else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    return table
