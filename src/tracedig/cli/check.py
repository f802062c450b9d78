"""`tracedig check`: how much of each file was understood."""

import click

from tracedig.cli.options import json_option, limit_options, outcomes_option, paths_argument
from tracedig.cli.output import finish, notice, print_json, report_input_problems
from tracedig.limits import Limits
from tracedig.loading import Scan
from tracedig.loading.census import Census, coverage_row, file_totals


@click.command()
@paths_argument
@json_option
@outcomes_option
@click.option("--fail-on", type=click.Choice(["warning"]), help="Exit with status 1 if anything gives a warning.")
@limit_options
def check(paths: tuple[str, ...], as_json: bool, outcomes: str | None, fail_on: str | None, limits: Limits) -> None:
    """Show how much of each file was understood.

    PATH is a file, a folder, a URL or - for standard input.
    """
    scan, census = Scan(paths, limits, outcomes), Census()
    for trace in scan:
        census.add(trace)
        if as_json:
            print_json(coverage_row(trace))
        for warning in trace.coverage.warnings:
            notice(f"warning: {trace.trace_id}: {warning}")
    report_input_problems(scan.refused, scan.warnings)
    if as_json:
        for line in file_totals(scan, census.traces):
            notice(line)
    else:
        click.echo("\n".join([*census.table(), *file_totals(scan, census.traces)]))
    if not census.traces and not scan.refused:
        notice(f"error: no traces found in {', '.join(paths)}")
    finish(
        read_any=census.traces > 0,
        incomplete=bool(scan.refused),
        gate_tripped=fail_on is not None and bool(census.warned or scan.warnings),
    )
