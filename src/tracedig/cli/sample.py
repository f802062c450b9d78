"""`tracedig sample`."""

from collections import Counter
from pathlib import Path
from typing import get_args

import click

from tracedig.batch import Batch
from tracedig.bench.sampling import Order, sample_set
from tracedig.cli.batches import finish_batches, progress_bar
from tracedig.cli.options import (
    COUNT,
    jobs_option,
    json_option,
    limit_options,
    outcomes_option,
    paths_argument,
    store_option,
)
from tracedig.cli.output import notice, print_json
from tracedig.limits import Limits
from tracedig.render.figures import counted
from tracedig.render.safe import one_line
from tracedig.render.wording import words
from tracedig.trace import Outcome


@click.command()
@paths_argument
@click.option("-o", "--output", metavar="SET", required=True, type=Path, help="The new folder to write.")
@click.option("-n", "--count", type=COUNT, default=30, show_default=True, help="How many runs to pick.")
@click.option(
    "--by",
    type=click.Choice(get_args(Order)),
    default="balanced",
    show_default=True,
    help="Evenly by outcome and failure type, or those with most turns.",
)
@click.option("--only", type=click.Choice(get_args(Outcome)), help="Pick only runs with this recorded outcome.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed picks the same runs.")
@json_option
@outcomes_option
@store_option
@jobs_option
@limit_options
def sample(
    paths: tuple[str, ...],
    output: Path,
    count: int,
    by: Order,
    only: Outcome | None,
    seed: int,
    as_json: bool,
    outcomes: str | None,
    store: str,
    jobs: int,
    limits: Limits,
) -> None:
    """Pick runs, and write them as a set that label and bench read. PATH is a file or a folder."""
    batch = Batch(paths, outcomes=outcomes, store=store, jobs=jobs, limits=limits)
    with progress_bar(batch):
        picks = sample_set(batch, output, count, by, only, seed)
    for pick in picks:
        if as_json:
            print_json(pick)
        else:
            facts = (counted(pick.turns, "turn"), pick.outcome, words(pick.failure_type))
            click.echo(one_line(f"{pick.trace}: {', '.join(filter(None, facts))}"))
    if picks:
        outcomes_picked = Counter(pick.outcome or "no outcome" for pick in picks)
        shares = ", ".join(f"{outcome} {number}" for outcome, number in sorted(outcomes_picked.items()))
        notice(f"wrote {len(picks)} of {counted(batch.total, 'run')} to {output} ({shares})")
    finish_batches(batch)
