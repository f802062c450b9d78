"""`tracedig triage`."""

from pathlib import Path

import click
from msgspec import structs

from tracedig.cli.batches import Batches, batch_options, finish_batches, progress_bar
from tracedig.cli.exports import FILE
from tracedig.cli.options import COUNT, json_option, paths_argument
from tracedig.cli.output import console, notice, print_json
from tracedig.fleet.triage import Cause, Triage
from tracedig.render.spreadsheet import csv_rows
from tracedig.store import LATEST, Store


@click.command()
@paths_argument
@json_option
@click.option("--csv", "csv_path", type=FILE, help="Also write the causes as CSV.")
@click.option("--top", type=COUNT, default=5, show_default=True, help="Causes to show in full for each party.")
@batch_options
def triage(paths: tuple[str, ...], as_json: bool, csv_path: Path | None, top: int, batches: Batches) -> None:
    """Rank the causes of failure by the runs that they explain, each with examples and something to try."""
    from tracedig.render.causes import all_causes, caveats

    batch = batches.open(paths, experiment=LATEST)
    tally, keys = Triage(), {}
    with Store(batch.store) as store, progress_bar(batch):
        for result, report in batch.results(store):
            tally.add(report)
            keys[report.trace_id] = result.investigation
    if tally.runs:
        if as_json:
            for cause in tally.causes():
                print_json(cause)
            for caveat in caveats(tally):
                notice(f"warning: {caveat}")
        else:
            console().print(all_causes(tally, top))
        if csv_path:
            _export(tally.causes(), csv_path, batches, keys)
    finish_batches(batch)


def _export(causes: list[Cause], path: Path, batches: Batches, keys: dict[str, str]) -> None:
    from tracedig.redaction import Redactor

    if batches.settings.redact:
        redactor = Redactor()
        with Store(batches.store) as store:
            # A cause is worded from its first example, and may lack the words that give a secret away.
            for cause in causes:
                redactor.redact(store.trace(keys[cause.examples[0].trace_id]))
        causes = redactor.redact(causes)
    with csv_rows(path, Cause.__struct_fields__) as write:
        for cause in causes:
            write({**structs.asdict(cause), "examples": [example.place for example in cause.examples]})
