"""`tracedig view`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from tracedig.cli.options import store_option
from tracedig.cli.output import notice
from tracedig.store import Store
from tracedig.viewer import Viewer


@click.command()
@click.option("--experiment", metavar="NAME", help="The experiment to start on. By default, the newest.")
@store_option
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", default=0, help="By default, a free one.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
def view(experiment: str | None, store: str, port: int, no_open: bool) -> None:
    """Browse stored experiments on this machine. Corrections are saved in the store's labels.jsonl."""
    with (
        Store.existing(store) as opened,
        Viewer(opened, Path(store), experiment=experiment, port=port) as viewer,
        suppress(KeyboardInterrupt),
    ):
        click.echo(viewer.url)
        notice(f"serving {store}; Ctrl-C stops")
        if not no_open:
            # A text-mode browser does not return until it is closed, and needs the server meanwhile.
            threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
        viewer.serve_forever()
