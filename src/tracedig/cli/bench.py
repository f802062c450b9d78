"""`tracedig bench`."""

from pathlib import Path
from typing import get_args

import click

from tracedig.bench.scoring import Scope, run_benchmark
from tracedig.bench.sets import LabelledSet
from tracedig.cli.batches import Batches, batch_options, progress_bar
from tracedig.cli.exports import FILE, FILE_OR_STDOUT, FOLDER, STDOUT, check_one_stdout, write_text
from tracedig.cli.options import json_option
from tracedig.cli.output import console, finish, notice, print_json, report_input_problems
from tracedig.render.benchmark import for_terminal, to_markdown, write_csv
from tracedig.render.wording import spending

UNWRAPPED = 1000


@click.command()
@click.argument("labelled_set", metavar="SET")
@click.option("--experiment", "experiments", metavar="NAME", multiple=True, help="Score stored results. Repeatable.")
@click.option(
    "--scope",
    type=click.Choice(get_args(Scope)),
    default="any",
    show_default=True,
    help="Score the labelled traces that are in any experiment, those in every one, or all.",
)
@click.option("--ablations", is_flag=True, help="Add a column for each stage switched off.")
@click.option("--judge", metavar="MODEL", help="Have this model compare each root cause with the label's.")
@click.option("--misses", is_flag=True, help="List the traces where the turn named is not an accepted one.")
@json_option
@click.option("--csv", "csv_path", type=FILE, help="Also write every figure as CSV.")
@click.option("--markdown", type=FILE_OR_STDOUT, help="Write the tables as Markdown; - is stdout.")
@click.option("--plots", metavar="DIR", type=FOLDER, help="Also draw PNG plots.")
@batch_options
def bench(
    labelled_set: str,
    experiments: tuple[str, ...],
    scope: Scope,
    ablations: bool,
    judge: str | None,
    misses: bool,
    as_json: bool,
    csv_path: Path | None,
    markdown: Path | None,
    plots: Path | None,
    batches: Batches,
) -> None:
    """Score diagnoses against labels.

    SET is a folder with traces/, labels.jsonl and perhaps outcomes.csv, or a labels file. Its traces are diagnosed
    with the settings given, unless --experiment names stored results.
    """
    check_one_stdout(as_json, markdown)
    if plots:
        # Imported first, so that a missing extra is reported before any work is paid for.
        from tracedig.render.plots import write_plots
    options = batches.open(())
    with progress_bar(options):
        result = run_benchmark(LabelledSet.at(labelled_set), options, experiments, ablations, judge, scope)
    if as_json:
        for score in result.scores:
            print_json(score)
        for note in result.notes:
            notice(note)
    elif markdown != STDOUT:
        screen = console()
        # A cell that wraps is hard to read back from a file or a pipe.
        screen.width = screen.width if screen.is_terminal else UNWRAPPED
        screen.print(for_terminal(result, misses))
    if markdown:
        write_text(markdown, [to_markdown(result, misses)])
    if csv_path:
        write_csv(result, csv_path)
    if plots:
        notice(f"wrote {', '.join(map(str, write_plots(result, plots))) or 'no plots: no label names a turn'}")
    if options.spent.calls:
        notice(f"new model use in this command: {spending(options.spent)}")
    report_input_problems(result.refused, result.warnings)
    finish(read_any=True, incomplete=result.incomplete or bool(result.refused))
