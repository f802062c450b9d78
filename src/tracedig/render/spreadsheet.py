"""CSV in which text from a trace stays text."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tracedig.files import replacing_text
from tracedig.render.safe import spreadsheet_cell

Row = Mapping[str, object]


@contextmanager
def csv_rows(path: str | Path | None, columns: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    """Give a function that writes the named `columns` of a row to `path`, or drops the row if there is no path."""
    if path is None:
        yield lambda row: None
        return
    with replacing_text(Path(path)) as file:
        # Quoting all text keeps a cell whole in spreadsheets that also split at semicolons or tabs.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(spreadsheet_cell, columns))
        yield lambda row: writer.writerow(_cell(row.get(column)) for column in columns)


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        return spreadsheet_cell(" | ".join(map(str, value)))
    return value if value is None or isinstance(value, int | float) else spreadsheet_cell(str(value))
