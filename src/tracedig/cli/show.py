"""`tracedig show`: replay one run."""

import os
import re
import shutil
import sys
from typing import Any

import click

from tracedig.cli.options import limit_options, outcomes_option
from tracedig.cli.output import finish, report_input_problems
from tracedig.errors import UsageError
from tracedig.limits import Limits
from tracedig.loading import Scan
from tracedig.loading.choosing import answers_to, named, only
from tracedig.render.replay import Tone, replay
from tracedig.trace import Trace

WIDEST = 160
STYLES: dict[Tone, dict[str, Any]] = {
    "plain": {},
    "title": {"bold": True},
    "quiet": {"dim": True},
    "person": {"fg": "green"},
    "call": {"fg": "cyan"},
    "failed": {"fg": "red"},
    "warning": {"fg": "yellow"},
}


def _turn_range(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{0,18})(?:([:-])(\d{0,18}))?", text.strip())
    if not found or not found[0]:
        raise click.BadParameter("expected a turn or a range, such as 12, 10:20, 10: or :20")
    start, end = int(found[1] or 1), int((found[3] if found[2] else found[1]) or sys.maxsize)
    if start > end:
        raise click.BadParameter("turns count from 1, and the first may not be after the last")
    return start, end


@click.command()
@click.argument("path", metavar="TRACE")
@click.option("--id", "run_id", metavar="ID", help="The run to show, where TRACE holds several.")
@click.option("--turns", metavar="A:B", callback=_turn_range, help="Only these turns. Either end may be left out.")
@click.option("--thread", metavar="NAME", help="Only this child thread. --turns then counts in it.")
@click.option("--errors", is_flag=True, help="Only failed calls, unparsable replies and interruptions.")
@click.option("--grep", metavar="REGEX", help="Only what matches, in any letter case.")
@click.option("-v", "--verbose", is_flag=True, help="Show all text, and fold no repeats.")
@outcomes_option
@limit_options
def show(path: str, run_id: str | None, outcomes: str | None, limits: Limits, **choices: Any) -> None:
    """Replay a run, each call beside its result.

    TRACE is a file, a folder, a URL or - for standard input.
    """
    scan = Scan([path], limits, outcomes)
    try:
        trace = _chosen(scan, path, run_id)
    finally:
        report_input_problems(scan.refused, scan.warnings)
    if trace:
        coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        for line in replay(trace, width=min(shutil.get_terminal_size((100, 24)).columns, WIDEST), **choices):
            styled = click.style(line.margin, bold=True) + click.style(line.text, **STYLES[line.tone])
            click.echo(styled if coloured else str(line))
    finish(read_any=trace is not None, incomplete=bool(scan.refused))


def _chosen(scan: Scan, path: str, run_id: str | None) -> Trace | None:
    runs: list[Trace] = []
    found = False
    for trace in scan:
        if trace.trace_id == run_id:
            return trace
        first_match = not found and answers_to(trace, run_id)
        found |= first_match
        # Of the others only the names are needed, for the error.
        runs.append(trace if first_match else Trace(trace_id=trace.trace_id, task_id=trace.task_id))
    if runs:
        return only(named(runs, run_id, path, "--id"), path, "--id")
    if not scan.refused:
        raise UsageError(f"no traces found in {path}")
    return None
