"""Writes a file so that a reader, or a crash, finds either the old content or all of the new."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO, TextIO

from tracedig.errors import UsageError


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    try:
        # A pipe or a device cannot be swapped for another.
        with target.open("wb") if target.exists() and not target.is_file() else _swapped_in(target) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"{target}: cannot be written: {error.strerror or error}") from error


@contextmanager
def replacing_text(target: Path) -> Iterator[TextIO]:
    """UTF-8, with line ends as they are written."""
    with replacing(target) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="", write_through=True)
        try:
            yield text
        finally:
            text.detach()


@contextmanager
def _swapped_in(target: Path) -> Iterator[BinaryIO]:
    final = target.resolve()
    draft = final.with_name(f".tracedig-{token_hex(6)}.part")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if final.exists():
                draft.chmod(final.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    finally:
        if draft.exists():
            draft.unlink()
