"""`tracedig diagnose`."""

import shutil
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import click

from tracedig.batch import Batch
from tracedig.cli.batches import Batches, batch_options, finish_batches, progress_bar
from tracedig.cli.exports import FILE, FILE_OR_STDOUT, STDOUT, check_one_stdout, write_text
from tracedig.cli.options import COUNT, json_option, paths_argument
from tracedig.cli.output import console, notice, print_json
from tracedig.render.wording import spending
from tracedig.report import Report, Spend
from tracedig.store import LATEST, Result, Store

TOP_CAUSES = 3


@click.command()
@paths_argument
@json_option
@click.option("--markdown", type=FILE_OR_STDOUT, help="Write Markdown; - is stdout.")
@click.option("--html", type=FILE, help="Write a self-contained page.")
@click.option("--experiment", metavar="NAME", default=LATEST, help="Keep these results under a name.")
@click.option("--limit", type=COUNT, help="Diagnose only the first N runs.")
@click.option("--dry-run", is_flag=True, help="Estimate the model's tokens and cost, and ask nothing.")
@batch_options
def diagnose(
    paths: tuple[str, ...],
    as_json: bool,
    markdown: Path | None,
    html: Path | None,
    experiment: str,
    limit: int | None,
    dry_run: bool,
    batches: Batches,
) -> None:
    """Find where each run first went wrong. PATH is a file, a folder or - for standard input."""
    check_one_stdout(as_json, markdown)
    batch = batches.open(paths, experiment=experiment, limit=limit)
    if dry_run:
        _print_estimates(batch, as_json)
        return finish_batches(batch)
    with Store(batch.store) as store:
        results: list[Result] = []
        with closing(_reports(batch, store, results)) as reports:
            if as_json or markdown == STDOUT:
                for report in reports:
                    if as_json:
                        print_json(report)
            else:
                _print_for_people(reports, batch)
        if markdown and results:
            write_text(markdown, _markdown(store, results, batch.settings.redact))
        if html and results:
            from tracedig.render.html import write_report

            write_report(html, store, results, redact=batch.settings.redact)
            notice(f"wrote {html}")
    finish_batches(batch)


def _reports(batch: Batch, store: Store, results: list[Result]) -> Generator[Report, None, None]:
    with progress_bar(batch) as show_bar:
        for result, report in batch.results(store):
            results.append(result)
            show_bar(False)
            yield report
            show_bar(True)


def _markdown(store: Store, results: list[Result], redact: bool) -> Iterator[str]:
    from tracedig.render.markdown import to_markdown

    for key in (result.investigation for result in results):
        yield to_markdown(store.shareable(key)[1].report if redact else store.report(key)) + "\n"


def _print_for_people(reports: Iterable[Report], batch: Batch) -> None:
    from tracedig.fleet.triage import Triage
    from tracedig.render.causes import top_causes
    from tracedig.render.rows import ReportTable
    from tracedig.render.terminal import report_screen

    table, triage, rows = ReportTable(shutil.get_terminal_size((120, 24)).columns), Triage(), 0
    for report in reports:
        if batch.total == 1:
            console().print(report_screen(report, console().width))
            continue
        if not rows:
            click.echo(table.heading())
        click.echo(table.row(report))
        triage.add(report)
        rows += 1
    if rows:
        click.echo("\n" + table.totals())
        if table.spend.calls:
            click.echo(f"Model use behind these reports: {spending(table.spend)}")
        console().print(top_causes(triage, TOP_CAUSES))
        click.echo("\nOne run in full: tracedig explain TRACE. All of them in a browser: tracedig view.")


def _print_estimates(batch: Batch, as_json: bool) -> None:
    from tracedig.batch.estimate import estimate_batch

    by_stage: dict[str, Spend] = {}
    for row in estimate_batch(batch):
        for stage, spend in row.estimate.items():
            by_stage[stage] = Spend.total([by_stage.get(stage, Spend()), spend])
        if as_json:
            print_json(row)
    if batch.total and not as_json:
        for stage, spend in by_stage.items():
            click.echo(f"{stage}: {spending(spend)}")
        click.echo(f"Estimate for {batch.total} runs: {spending(Spend.total(by_stage.values()))}")
