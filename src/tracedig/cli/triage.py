"""`tracedig triage`."""

import click
from msgspec import structs

from tracedig.cli.batches import Batches, batch_options, finish_batches, reports_with_progress
from tracedig.cli.options import COUNT, json_option, paths_argument
from tracedig.cli.output import console, notice, print_json
from tracedig.fleet.triage import Cause, Triage
from tracedig.render.spreadsheet import csv_rows


@click.command()
@paths_argument
@json_option
@click.option("--csv", "csv_path", metavar="FILE", help="Also write the causes as CSV.")
@click.option("--top", type=COUNT, default=5, show_default=True, help="Causes to show in full for each party.")
@batch_options
def triage(paths: tuple[str, ...], as_json: bool, csv_path: str | None, top: int, batches: Batches) -> None:
    """Rank the causes of failure by the runs that they explain, each with examples and something to try."""
    from tracedig.render.causes import all_causes, caveats

    batch = batches.open(paths)
    tally = Triage()
    for report in reports_with_progress(batch):
        tally.add(report)
    if tally.runs:
        if as_json:
            for cause in tally.causes():
                print_json(cause)
            for caveat in caveats(tally):
                notice(f"warning: {caveat}")
        else:
            console().print(all_causes(tally, top))
        if csv_path:
            _export(tally.causes(), csv_path, batches.settings.redact)
    finish_batches(batch)


def _export(causes: list[Cause], path: str, redact: bool) -> None:
    from tracedig.redaction import Redactor

    with csv_rows(path, Cause.__struct_fields__) as write:
        for cause in Redactor().redact(causes) if redact else causes:
            write({**structs.asdict(cause), "examples": [example.place for example in cause.examples]})
