"""`tracedig patterns`."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import get_args

import click
import msgspec

from tracedig.cli.exports import FILE, FOLDER, write_text
from tracedig.cli.options import json_option, limit_options, outcomes_option, paths_argument
from tracedig.cli.output import console, finish, notice, print_json, report_input_problems
from tracedig.config import resolve_settings
from tracedig.files import replacing
from tracedig.fleet.patterns import Occurrence
from tracedig.fleet.playbook import Grouping, Playbook
from tracedig.limits import Limits
from tracedig.loading import Scan
from tracedig.render.playbook import playbook_brief, playbook_markdown
from tracedig.render.spreadsheet import csv_rows


@click.command()
@paths_argument
@json_option
@click.option("--out", metavar="DIR", type=FOLDER, help="Write catalog.jsonl and playbook.md here.")
@click.option("--csv", "csv_path", type=FILE, help="Also write the occurrences as CSV.")
@click.option("--by", type=click.Choice(get_args(Grouping)), help="Show how the patterns shift between groups of runs.")
@click.option("--redact/--no-redact", default=None, help="Hide keys and tokens when --out or --csv is given.")
@outcomes_option
@limit_options
def patterns(
    paths: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    csv_path: Path | None,
    by: Grouping | None,
    redact: bool | None,
    outcomes: str | None,
    limits: Limits,
) -> None:
    """Find retries, checks, refinements, chains, plans, abandoned approaches, escalations and loops."""
    hide_secrets = bool(out or csv_path) and (resolve_settings({}).redact if redact is None else redact)
    scan, playbook = Scan(paths, limits, outcomes), Playbook(by)
    traces = iter(scan)
    # Nothing is written until there is a trace, so that a mistyped path leaves an earlier playbook as it was.
    if first := next(traces, None):
        by_run = (playbook.study(trace, redact=hide_secrets) for trace in chain([first], traces))
        _catalogue(chain.from_iterable(by_run), as_json, out, csv_path)
        if not as_json:
            console().print(playbook_brief(playbook))
        if out:
            text = playbook_markdown(playbook, len(scan.refused), len(scan.skipped))
            write_text(out / "playbook.md", [text])
            notice(f"wrote {out / 'playbook.md'} and {out / 'catalog.jsonl'}")
    elif not scan.refused:
        notice(f"error: {' '.join(paths)}: no traces found")
    report_input_problems(scan.refused, [*scan.warnings, *playbook.warnings()])
    finish(read_any=first is not None, incomplete=bool(scan.refused))


def _catalogue(occurrences: Iterator[Occurrence], as_json: bool, out: Path | None, csv_path: Path | None) -> None:
    with ExitStack() as files:
        catalog = files.enter_context(replacing(out / "catalog.jsonl")) if out else None
        write_row = files.enter_context(csv_rows(csv_path, Occurrence.__struct_fields__))
        for occurrence in occurrences:
            if as_json:
                print_json(occurrence)
            if catalog:
                catalog.write(msgspec.json.encode(occurrence) + b"\n")
            write_row(msgspec.structs.asdict(occurrence))
