"""`tracedig label`."""

import click
import msgspec

from tracedig.batch import Batch
from tracedig.bench.sets import LabelledSet
from tracedig.cli.batches import Batches, batch_options, progress_bar
from tracedig.cli.options import COUNT, json_option
from tracedig.cli.output import finish, notice, print_json, report_input_problems
from tracedig.render.figures import counted
from tracedig.render.safe import one_line
from tracedig.render.wording import place, spending, words
from tracedig.report import SCHEMA_VERSION


@click.command()
@click.argument("labelled_set", metavar="SET")
@click.option("--validate", is_flag=True, help="Check the labels against the traces, and ask no model.")
@click.option("--limit", type=COUNT, help="Label only the first N runs that have no label.")
@json_option
@batch_options
def label(labelled_set: str, validate: bool, limit: int | None, as_json: bool, batches: Batches) -> None:
    """Have a model label the runs of a set that have no label yet.

    SET is a folder with traces/, whose labels.jsonl is added to, or another labels file in such a folder.
    """
    labelled, options = LabelledSet.at(labelled_set), batches.open(())
    if validate:
        _validate(labelled, options, as_json)
    else:
        _label(labelled, options, limit, as_json)


def _validate(labelled: LabelledSet, options: Batch, as_json: bool) -> None:
    from tracedig.bench.validation import validate_set

    lines, problems = validate_set(labelled, options)
    for problem in problems:
        if as_json:
            print_json(problem)
        else:
            click.echo(one_line(str(problem)))
    notice(f"{labelled.labels}: {counted(lines, 'line')} checked, {counted(len(problems), 'problem')}")
    finish(read_any=True, incomplete=bool(problems))


def _label(labelled: LabelledSet, options: Batch, limit: int | None, as_json: bool) -> None:
    from tracedig.bench.labelling import label_set

    with progress_bar(options):
        result = label_set(labelled, options, limit)
    for new in result.written:
        if as_json:
            print_json({"schema_version": SCHEMA_VERSION, **msgspec.to_builtins(new)})
        elif new.first_failure_turn:
            where = place(new.first_failure_turn, new.first_failure_thread)
            click.echo(one_line(f"{new.trace}: failure from {where}, {words(new.failure_type)} ({new.confidence})"))
        else:
            click.echo(one_line(f"{new.trace}: success, by the {new.labelled_by}"))
    left = result.runs - result.kept - len(result.written)
    notice(f"{result.file}: {counted(len(result.written), 'label')} written, {result.kept:,} kept, {left:,} to go")
    if result.spent.calls:
        notice(f"new model use in this command: {spending(result.spent)}")
    report_input_problems(result.refused, result.warnings)
    finish(read_any=True, waiting=bool(result.waiting), incomplete=bool(result.refused or result.over_budget))
