"""`tracedig compare`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from tracedig.batch.plan import Planned, apply_shared_outcomes, attach_passing_runs
from tracedig.batch.workers import open_workers
from tracedig.cli.batches import Batches, batch_options, finish_batches, progress_bar
from tracedig.cli.exports import FILE
from tracedig.cli.options import json_option
from tracedig.cli.output import console, notice, print_json, report_input_problems
from tracedig.errors import UsageError
from tracedig.fleet.alignment import align
from tracedig.fleet.comparison import Comparison, compare_evaluations
from tracedig.fleet.tasks import Evaluation
from tracedig.loading import Outcomes
from tracedig.render.spreadsheet import csv_rows
from tracedig.report import Report
from tracedig.store import Store
from tracedig.trace import Trace


class _Side:
    """The reports of one path, and its run if it holds only one."""

    def __init__(self, batches: Batches, path: str, outcomes: str | None) -> None:
        self.batch = replace(batches, outcomes=outcomes).open([path])
        with (
            Store(batches.store) as store,
            open_workers(batches.jobs, batches.cluster) as workers,
            progress_bar(self.batch),
        ):
            self.runs: list[Planned] = self.batch.plan(store, workers)
        self.only_run: tuple[Trace, Report] | None = None

    def __iter__(self) -> Iterator[Report]:
        with Store(self.batch.store) as store, progress_bar(self.batch):
            for result, report in self.batch.results(store, self.runs):
                if self.batch.total == 1:
                    store.flush()
                    self.only_run = store.trace(result.investigation), report
                yield report

    @property
    def complete(self) -> bool:
        """A verdict on the runs that happened to finish first would mislead."""
        return not (self.batch.waiting or self.batch.over_budget)


@click.command()
@click.argument("before")
@click.argument("after")
@json_option
@click.option("--csv", "csv_path", type=FILE, help="Also write the comparison as CSV.")
@click.option("--fail-on", type=click.Choice(["regression"]), help="Exit with 1 if the pass rate fell beyond chance.")
@click.option("--before-outcomes", metavar="FILE", is_eager=True, help="Like --outcomes, for BEFORE alone.")
@click.option("--after-outcomes", metavar="FILE", is_eager=True, help="Like --outcomes, for AFTER alone.")
@batch_options
def compare(
    before: str,
    after: str,
    as_json: bool,
    csv_path: Path | None,
    fail_on: str | None,
    before_outcomes: str | None,
    after_outcomes: str | None,
    batches: Batches,
) -> None:
    """Pair two evaluations by task, and tell whether the pass rate and each cause changed beyond chance.

    Given two single traces, show where they part.
    """
    if before == after == "-":
        raise UsageError("only one side can be read from standard input")
    shared = None if before_outcomes or after_outcomes else batches.outcomes
    fallback = None if shared else batches.outcomes
    old, new = _Side(batches, before, before_outcomes or fallback), _Side(batches, after, after_outcomes or fallback)
    if not (old.runs and new.runs):
        return finish_batches(old.batch, new.batch)
    if shared:
        new.batch.warnings += apply_shared_outcomes(old.runs, new.runs, Outcomes.read(shared))
        for side in (old, new) if batches.settings.reveal == "reference" else ():
            attach_passing_runs(side.runs)
    old_runs = Evaluation(old)
    new.batch.settings = batches.settings.after(old.batch.spent)
    new_runs = Evaluation(new)
    regressed = False
    if old.complete and new.complete:
        try:
            found = compare_evaluations(old_runs, new_runs)
        except UsageError:
            for side in (old, new):
                report_input_problems(side.batch.refused, side.batch.warnings)
            raise
        _show(found, old, new, as_json, csv_path)
        regressed = found.verdict == "regressed"
    finish_batches(old.batch, new.batch, gate_tripped=regressed and fail_on == "regression")


def _show(found: Comparison, old: _Side, new: _Side, as_json: bool, csv_path: Path | None) -> None:
    from tracedig.redaction import Redactor
    from tracedig.render.comparison import CSV_COLUMNS, csv_lines, evaluations, two_runs

    if old.only_run and new.only_run:
        found.alignment = align(old.only_run[0], new.only_run[0])
        page = two_runs(found.alignment, old.only_run[1], new.only_run[1])
    else:
        page = evaluations(found)
    if as_json:
        print_json(found)
        for warning in found.warnings:
            notice(f"warning: {warning}")
    else:
        console().print(page)
    if csv_path:
        if old.batch.settings.redact:
            *_, found = Redactor().redact((old.only_run, new.only_run, found))
        with csv_rows(csv_path, CSV_COLUMNS) as write:
            for line in csv_lines(found):
                write(line)
