"""`tracedig explain`."""

from pathlib import Path

import click
import msgspec

from tracedig.batch.lookup import find_investigation
from tracedig.cli.batches import Batches, batch_options, finish_batches
from tracedig.cli.exports import FOLDER
from tracedig.cli.options import json_option
from tracedig.cli.output import console, notice, print_json
from tracedig.files import replacing
from tracedig.investigation.artifacts import Investigation
from tracedig.report import SCHEMA_VERSION
from tracedig.store import Store


@click.command()
@click.argument("trace")
@click.option("--id", "run_id", metavar="ID", help="The run to explain, where TRACE holds several.")
@click.option("--experiment", metavar="NAME", help="Show the result stored under this name.")
@click.option("--export", type=FOLDER, help="Write one JSON file per stage here.")
@click.option("--graph", type=click.Choice(["mermaid", "dot"]), help="Print the causal graph alone.")
@json_option
@batch_options
def explain(
    trace: str,
    run_id: str | None,
    experiment: str | None,
    export: Path | None,
    graph: str | None,
    as_json: bool,
    batches: Batches,
) -> None:
    """Show what every stage found. TRACE is a file, or a trace id from an earlier diagnosis."""
    if as_json and graph:
        raise click.UsageError("--json and --graph both want stdout; the JSON holds the graph too")
    flags = {name for name, value in click.get_current_context().params.items() if value not in (None, ())}
    batch = batches.open([trace])
    with Store(batch.store) as store:
        if key := find_investigation(batch, store, run_id, experiment, flags):
            investigation = store.investigation(key)
            batch.incomplete = len(investigation.report.failed_stages)
            shared = store.shareable(key)[1] if batch.settings.redact and (graph or export) else investigation
            _print(shared if graph else investigation, graph, as_json)
            if export:
                _export(shared, export)
    finish_batches(batch)


def _print(investigation: Investigation, graph: str | None, as_json: bool) -> None:
    if as_json:
        print_json({"schema_version": SCHEMA_VERSION, **msgspec.structs.asdict(investigation)})
    elif graph:
        from tracedig.render.graphs import to_dot, to_mermaid

        click.echo((to_dot if graph == "dot" else to_mermaid)(investigation.report.causal_graph))
    else:
        from tracedig.render.audit import audit_trail

        console().print(audit_trail(investigation, console().width))


def _export(investigation: Investigation, folder: Path) -> None:
    parts = {**msgspec.structs.asdict(investigation.artifacts), "report": investigation.report}
    for name, part in parts.items():
        with replacing(folder / f"{name}.json") as file:
            file.write(msgspec.json.format(msgspec.json.encode(part)) + b"\n")
    notice(f"wrote {len(parts)} files to {folder}")
