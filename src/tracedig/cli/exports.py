"""The files and folders that commands write on request. They are checked before any work is done or paid for."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from tracedig.errors import UsageError
from tracedig.files import replacing_text
from tracedig.loading.discovery import has_trace_extension

STDOUT = Path("-")


class Target(click.Path):
    def __init__(self, *, folder: bool = False, stdout: bool = False) -> None:
        super().__init__(file_okay=not folder, dir_okay=folder, readable=False, allow_dash=stdout, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        target, flag = Path(value), param.opts[-1] if param else "this option"
        if target == STDOUT:
            if not self.allow_dash:
                raise UsageError(f"{flag} cannot write to standard output; give it a path")
            return target
        nearest = next(path for path in (target, *target.absolute().parents) if os.path.exists(path))
        if nearest != target and not nearest.is_dir():
            raise UsageError(f"{target}: cannot be written: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise UsageError(f"{target}: cannot be written: {nearest} is read-only")
        # In `--html runs/*.json`, the shell makes the first trace the value of the flag.
        if self.file_okay and target.is_file() and has_trace_extension(str(target)):
            raise UsageError(f"{target}: may be a trace, and {flag} would overwrite it; give {flag} a file of its own")
        for name, path in ctx.params.items() if ctx else ():
            if name.endswith("outcomes") and isinstance(path, str) and Path(path).resolve() == target.resolve():
                raise UsageError(f"{target}: holds the outcomes, and {flag} would overwrite it")
        return super().convert(value, param, ctx)


FILE, FILE_OR_STDOUT, FOLDER = Target(), Target(stdout=True), Target(folder=True)


def check_one_stdout(as_json: bool, markdown: Path | None) -> None:
    if as_json and markdown == STDOUT:
        raise click.UsageError("--json and --markdown - both want stdout; give --markdown a file")


def write_text(target: Path, pieces: Iterable[str]) -> None:
    """UTF-8 on stdout too, whatever the locale, since it is a document."""
    if target == STDOUT:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
        return
    with replacing_text(target) as file:
        file.writelines(pieces)
