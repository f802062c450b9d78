"""A comparison, for a terminal and for a spreadsheet."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import structs
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tracedig.fleet.alignment import AlignedMoves, Alignment, Move
from tracedig.fleet.comparison import CauseChange, Change, Comparison, Flip
from tracedig.fleet.standing import outcome_of
from tracedig.render.figures import counted
from tracedig.render.safe import one_line
from tracedig.render.spreadsheet import Row
from tracedig.report import Report

CSV_COLUMNS = (
    *("kind", "name", "verdict", "before", "after", "change"),
    *("interval_low", "interval_high", "p_value", "adjusted_p_value"),
)
MOST_ROWS, MOST_CAUSES = 30, 10
_VERDICTS = {
    "improved": ("Improved", "bold green"),
    "regressed": ("Regressed", "bold red"),
    "no_detectable_change": ("No detectable change", "bold"),
}
_MARKS = {"same": "=", "different_result": "~", "different": "≠", "only_before": "-", "only_after": "+"}


def evaluations(comparison: Comparison) -> RenderableType:
    """The verdict, the causes that moved, and the tasks that flipped or found no partner."""
    passes = comparison.pass_rate
    parts: list[RenderableType] = [
        Text.assemble(
            _VERDICTS[comparison.verdict],
            f": the pass rate went from {passes.before:.0%} to {passes.after:.0%}.\n",
            f"Change in points: {_points(passes)}, 95% interval; {_p_value(passes.p_value, 'p ')}.\n",
            f"{counted(comparison.paired_tasks, 'paired task')},",
            f" with {counted(comparison.runs_before, 'run')} before and {comparison.runs_after:,} after.",
        ),
        *(Text(warning, style="yellow") for warning in comparison.warnings),
        *_causes(comparison),
    ]
    for direction, heading in (("regressed", "Tasks that got worse"), ("improved", "Tasks that got better")):
        parts += _flips(heading, [flip for flip in comparison.flipped if flip.direction == direction])
    for side, tasks in (("before", comparison.only_before), ("after", comparison.only_after)):
        if tasks:
            parts += [_heading(f"Only {side}, so left out: {counted(len(tasks), 'task')}")]
            parts += [Text(one_line(", ".join(tasks[:MOST_ROWS]))), *_rest(len(tasks))]
    return Group(*parts)


def two_runs(alignment: Alignment, before: Report, after: Report) -> RenderableType:
    """Where two runs part, and their moves side by side with the common stretches folded."""
    parts: list[RenderableType] = [_run_line("Before", before), _run_line("After", after)]
    parts.append(_heading(_parting(alignment)))
    if alignment.parting:
        table = Table(box=None, pad_edge=False, header_style="dim", expand=True)
        table.add_column("")
        for side in ("Before", "After"):
            table.add_column("Turn", justify="right")
            table.add_column(side, ratio=1, overflow="fold")
        lines = list(_folded(alignment.rows))
        for cells, style in lines[:MOST_ROWS]:
            table.add_row(*map(Text, cells), style=style)
        parts += [table, *_rest(len(lines))]
        parts.append(Text("= same   ~ same call, other result   ≠ different   - only before   + only after", "dim"))
    return Group(*parts)


def csv_lines(comparison: Comparison) -> Iterator[Row]:
    yield {"kind": "pass_rate", "verdict": comparison.verdict, **_figures(comparison.pass_rate)}
    for kind, causes in (("cause", comparison.causes), ("failure_type", comparison.failure_types)):
        yield from ({"kind": kind, "name": cause.cause, **_figures(cause)} for cause in causes)
    for flip in comparison.flipped:
        before, after = flip.passed_before / flip.runs_before, flip.passed_after / flip.runs_after
        shares = {"before": round(before, 4), "after": round(after, 4), "change": round(after - before, 4)}
        yield {"kind": "flipped_task", "name": flip.task, "verdict": flip.direction, **shares}
    for kind, tasks in (("only_before", comparison.only_before), ("only_after", comparison.only_after)):
        yield from ({"kind": kind, "name": task} for task in tasks)
    for row in comparison.alignment.rows if comparison.alignment else ():
        sides = (" ".join(_cells(move, row)).strip() for move in (row.before, row.after))
        yield {"kind": "move", "verdict": row.relation, **dict(zip(("before", "after"), sides, strict=True))}


def _figures(change: Change) -> dict[str, object]:
    return {**structs.asdict(change), "interval_low": change.interval[0], "interval_high": change.interval[1]}


def _heading(text: str) -> Text:
    return Text(f"\n{text}", style="bold")


def _rest(rows: int, shown: int = MOST_ROWS) -> list[Text]:
    return [Text(f"and {rows - shown:,} more, which --json and --csv list", "dim")] if rows > shown else []


def _points(change: Change) -> str:
    low, high = change.interval
    return f"{change.change * 100:+.0f} ({low * 100:+.0f} to {high * 100:+.0f})"


def _p_value(value: float, name: str = "") -> str:
    return f"{name}< 0.001" if value < 0.001 else f"{name}{'= ' if name else ''}{value:.3f}"


def _causes(comparison: Comparison) -> Iterator[RenderableType]:
    causes, types = comparison.causes, comparison.failure_types
    groups = {
        "Causes that shrank": [cause for cause in causes if cause.change < 0],
        "Causes that grew": [cause for cause in causes if cause.change > 0],
        "Causes that stayed": [cause for cause in causes if not cause.change],
        "By failure type": types,
    }
    for heading, group in groups.items():
        if group:
            yield Group(_heading(heading), _cause_table(group[:MOST_CAUSES]), *_rest(len(group), MOST_CAUSES))
    if causes:
        tests = f"{counted(len(causes), 'cause')} or {counted(len(types), 'type')}"
        yield Text(f"\nEach p is adjusted for testing {tests}. Only a change marked * is beyond chance.", style="dim")


def _cause_table(causes: list[CauseChange]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Cause", overflow="fold")
    for heading in ("Runs", "Points (95%)", "p"):
        table.add_column(heading, justify="right", no_wrap=True)
    for cause in causes:
        party = "" if cause.responsible in ("agent", None) else f" ({cause.responsible})"
        table.add_row(
            Text.assemble(one_line(cause.cause, 160), (party, "cyan")),
            f"{cause.failed_runs_before:,} → {cause.failed_runs_after:,}",
            _points(cause),
            ("" if cause.verdict == "no_detectable_change" else "* ") + _p_value(cause.adjusted_p_value),
        )
    return table


def _flips(heading: str, flips: list[Flip]) -> list[RenderableType]:
    if not flips:
        return []
    table = Table(box=None, pad_edge=False, header_style="dim")
    for column in ("Task", "Passed", "Failed because"):
        table.add_column(column, overflow="fold", no_wrap=column == "Passed")
    for flip in flips[:MOST_ROWS]:
        passed = f"{flip.passed_before}/{flip.runs_before} → {flip.passed_after}/{flip.runs_after}"
        table.add_row(Text(one_line(flip.task, 80)), passed, Text(one_line(flip.cause, 160)))
    return [_heading(f"{heading}: {len(flips):,}"), table, *_rest(len(flips))]


def _run_line(side: str, report: Report) -> Text:
    result = {"success": "passed", "failure": "failed", None: "is inconclusive"}[outcome_of(report)]
    if report.outcome is None and report.verdict != "inconclusive":
        result += " (by its verdict)"
    if report.first_failure_turn:
        result += f" at turn {report.first_failure_turn}: {report.root_cause}"
    return Text.assemble((f"{side}: ", "bold"), (one_line(report.source), "cyan"), " ", one_line(result, 400))


def _parting(alignment: Alignment) -> str:
    if (row := alignment.parting) is None:
        return "The runs do not part: their calls, results and messages are the same."
    moves = (("before", row.before), ("after", row.after))
    place = " and ".join(f"turn {move.turn} {side}" for side, move in moves if move)
    if alignment.aligned_by == "messages":
        return f"No call sets the runs apart. Their messages part at {place}."
    how = {"different_result": "the same call gave another result", "different": "they make different calls"}
    return f"The runs part at {place}: {how.get(row.relation, 'only one of them makes this call')}."


def _folded(rows: list[AlignedMoves]) -> Iterator[tuple[tuple[str, ...], str]]:
    for same, stretch in groupby(rows, key=lambda row: row.relation == "same"):
        shown = list(stretch)
        if same and len(shown) > 2:
            yield ("=", "", f"… {len(shown) - 1:,} in common", "", ""), "dim"
            shown = shown[-1:]
        for row in shown:
            yield (_MARKS[row.relation], *_cells(row.before, row), *_cells(row.after, row)), "dim" if same else ""


def _cells(move: Move | None, row: AlignedMoves) -> tuple[str, str]:
    if move is None:
        return "", ""
    result = f" → {move.result or '(nothing)'}" if row.relation == "different_result" else ""
    return str(move.turn), one_line(move.text + result)
