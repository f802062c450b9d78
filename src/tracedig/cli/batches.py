"""What every command that investigates many runs does alike: options, a progress bar and the exit status."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from tracedig.batch import Batch
from tracedig.cli.options import Command, jobs_option, limit_options, outcomes_option, settings_options, store_option
from tracedig.cli.output import finish, notice, report_input_problems
from tracedig.limits import Limits
from tracedig.render.wording import spending
from tracedig.report import Spend
from tracedig.settings import Settings

cluster_option = click.option(
    "--cluster", metavar="ADDRESS", envvar="TRACEDIG_CLUSTER", help="A Dask scheduler to run the work on."
)


@dataclass
class Batches:
    """The shared options of a command, ready to be applied to paths."""

    settings: Settings
    limits: Limits
    outcomes: str | None
    store: str
    jobs: int
    cluster: str | None

    def open(self, paths: Sequence[str], *, experiment: str | None = None, limit: int | None = None) -> Batch:
        return Batch(paths, experiment=experiment, limit=limit, **vars(self))


def batch_options(command: Command) -> Command:
    """Add the options of a batch, and pass them as `batches`."""

    @wraps(command)
    def with_batches(**arguments: Any) -> Any:
        return command(batches=Batches(**{name: arguments.pop(name) for name in Batches.__annotations__}), **arguments)

    return outcomes_option(store_option(jobs_option(cluster_option(settings_options(limit_options(with_batches))))))


@contextmanager
def progress_bar(batch: Batch) -> Iterator[Callable[[bool], None]]:
    """Gives a switch, with which to take the bar off the terminal while something is printed there."""
    if not sys.stderr.isatty():
        yield lambda shown: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)
        batch.progress = lambda activity, done, total: bar.update(
            task, description=activity, completed=done, total=total
        )

        def show(shown: bool) -> None:
            if sys.stdout.isatty():
                sys.stdout.flush()
                (bar.start if shown else bar.stop)()

        yield show


def finish_batches(*batches: Batch, gate_tripped: bool = False) -> None:
    if (spent := Spend.total(batch.spent for batch in batches)).calls:
        notice(f"new model use in this command: {spending(spent)}")
    for batch in batches:
        report_input_problems(batch.refused, batch.warnings)
        if batch.over_budget:
            notice(f"{batch.over_budget} of {batch.total} runs have no report yet; the same command resumes")
        if not batch.total and not batch.refused:
            skipped = f" ({len(batch.skipped)} other files skipped)" if batch.skipped else ""
            notice(f"error: {' '.join(batch.paths)}: no traces found{skipped}")
    finish(
        read_any=all(batch.total for batch in batches),
        waiting=any(batch.waiting for batch in batches),
        incomplete=any(batch.refused or batch.incomplete or batch.over_budget for batch in batches),
        gate_tripped=gate_tripped,
    )
