"""`tracedig convert`: write traces in the native format."""

import json
import os
import shutil
import tempfile
from contextlib import redirect_stdout

import click

from tracedig.cli.options import limit_options, outcomes_option
from tracedig.cli.output import finish, notice, print_json, report_input_problems
from tracedig.errors import UsageError
from tracedig.formats import native
from tracedig.limits import Limits
from tracedig.loading import Scan, canonical
from tracedig.render.figures import counted


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("-o", "--output", metavar="FILE", type=click.Path(dir_okay=False), help="Write here, not to stdout.")
@click.option("--schema", is_flag=True, help="Print the format's JSON Schema, and read nothing.")
@outcomes_option
@limit_options
def convert(paths: tuple[str, ...], output: str | None, schema: bool, outcomes: str | None, limits: Limits) -> None:
    """Write traces in tracedig's own JSON format, one run a line.

    PATH is a file, a folder, a URL or - for standard input.
    """
    if schema:
        if paths or output:
            raise click.UsageError("--schema takes no PATH and no --output.")
        click.echo(json.dumps(native.schema(), indent=2))
        return
    if not paths:
        raise click.UsageError("Missing argument 'PATH...'.")
    if output and os.path.isfile(output) and any(_holds(path, output) for path in paths):
        raise UsageError(f"{output} is one of the inputs; write to a file outside them")
    scan = Scan(paths, limits, outcomes)
    count = _print(scan) if output in (None, "-") else _save(scan, str(output))
    report_input_problems(scan.refused, scan.warnings)
    if not count and not scan.refused:
        notice(f"error: no traces found in {', '.join(paths)}")
    finish(read_any=count > 0, incomplete=bool(scan.refused))


def _holds(path: str, file: str) -> bool:
    return f"{canonical(file)}{os.sep}".startswith(canonical(path).rstrip(os.sep) + os.sep)


def _print(scan: Scan) -> int:
    count = 0
    for trace in scan:
        print_json(native.to_native(trace))
        for warning in trace.coverage.warnings:
            notice(f"warning: {trace.trace_id}: {warning}")
        count += 1
    return count


def _save(scan: Scan, output: str) -> int:
    """An existing file is left alone until every input has been read."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as draft:
        with redirect_stdout(draft):
            count = _print(scan)
        if count:
            draft.seek(0)
            with open(output, "w", encoding="utf-8", newline="\n") as file:
                shutil.copyfileobj(draft, file)
            notice(f"wrote {counted(count, 'run')} to {output}")
    return count
