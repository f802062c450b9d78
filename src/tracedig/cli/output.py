"""How commands print: results to stdout, everything else to stderr."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
import msgspec

from tracedig.cli import GATE_TRIPPED, INCOMPLETE, WAITING, WRONG_USAGE
from tracedig.render.safe import one_line

if TYPE_CHECKING:
    from rich.console import Console


def print_json(row: Any) -> None:
    """One line. DEL, C1 controls and line separators are escaped too, so that terminals and line readers are safe."""
    line = msgspec.json.encode(row)
    if not line.isascii() or b"\x7f" in line:
        import json

        line = json.dumps(msgspec.json.decode(line), separators=(",", ":")).encode().replace(b"\x7f", b"\\u007f")
    sys.stdout.write(line.decode() + "\n")


def notice(message: object) -> None:
    click.echo(one_line(str(message)), err=True)


def report_input_problems(refused: Iterable[Exception], warnings: Iterable[str]) -> None:
    for error in refused:
        notice(f"error: {error}")
    for warning in warnings:
        notice(f"warning: {warning}")


def console() -> "Console":
    """A console that reads no markup or emoji codes in what it prints."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def finish(*, read_any: bool, waiting: bool = False, incomplete: bool = False, gate_tripped: bool = False) -> None:
    """Exit with the status that takes precedence."""
    statuses = ((not read_any, WRONG_USAGE), (waiting, WAITING), (incomplete, INCOMPLETE), (gate_tripped, GATE_TRIPPED))
    for applies, status in statuses:
        if applies:
            raise click.exceptions.Exit(status)
