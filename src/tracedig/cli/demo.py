"""`tracedig demo`."""

from pathlib import Path

import click

from tracedig.batch import Batch
from tracedig.cli.options import store_option
from tracedig.cli.output import console
from tracedig.examples import write_examples
from tracedig.render.html import write_report
from tracedig.render.safe import one_line
from tracedig.render.terminal import report_screen
from tracedig.store import Store


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="tracedig-demo",
    show_default=True,
    help="Where to write the example runs and the HTML report.",
)
@store_option
def demo(out: Path, store: str) -> None:
    """Write four invented runs, diagnose them, and make an HTML report."""
    runs, page = out / "runs", out / "report.html"
    write_examples(runs)
    screen = console()
    with Store(store) as opened:
        results = []
        for result, report in Batch([str(runs)], experiment="demo").results(opened):
            results.append(result)
            screen.rule(style="dim")
            screen.print(report_screen(report, screen.width))
        write_report(page, opened, results, redact=True)
    screen.rule(style="dim")
    click.echo(one_line(f"Open {page} in a browser, or try: tracedig explain {runs / 'invoice-rounding.json'}"))
