"""Writes a file so that a reader, or a crash, finds either the old content or all of the new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from tracedig.errors import UsageError


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    if target.exists() and not target.is_file():
        # A pipe or a device cannot be swapped for another.
        with target.open("wb") as stream:
            yield stream
        return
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
    except OSError as error:
        raise UsageError(f"{target}: cannot be written: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()
