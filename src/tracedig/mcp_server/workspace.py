"""What the tools share: the settings, the store, and the way from a caller's path to its runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tracedig.batch import Batch
from tracedig.batch.plan import Planned
from tracedig.batch.workers import Workers
from tracedig.config import resolve_settings
from tracedig.errors import InputError
from tracedig.investigation.case import reveal
from tracedig.limits import Limits
from tracedig.loading.choosing import named, only
from tracedig.loading.storage import STDIN, is_url
from tracedig.redaction import Redactor
from tracedig.signals.run import Run
from tracedig.store import Store
from tracedig.trace import Trace

T = TypeVar("T")

LISTED = 8
# Whatever the user has set up for the command line, the only model here is the caller.
NO_MODEL = {
    **dict.fromkeys(("model", "segment_model", "base_url", "max_cost", "token_budget")),
    "method": "staged",
    "only_failed": False,
}


@dataclass
class Selection:
    """The runs that a call names, as their files are now."""

    batch: Batch
    store: Store
    runs: list[Planned]

    def only(self) -> Planned:
        return only(self.runs, self.batch.paths[0], "run")

    def trace(self, planned: Planned) -> Trace:
        return planned.trace(self.store)

    def problems(self) -> list[str]:
        notes = [f"refused: {error}" for error in self.batch.refused[:LISTED]]
        if unlisted := self.batch.refused[LISTED:]:
            notes.append(f"refused: {len(unlisted):,} more files")
        return notes + [f"warning: {warning}" for warning in self.batch.warnings]


class Workspace:
    def __init__(self, store: str, limits: Limits) -> None:
        self.settings = resolve_settings(NO_MODEL)
        self._store, self._limits = Path(store).absolute(), limits
        self.relay = self._store / "relay"
        self._last: tuple[str, Run] | None = None

    @contextmanager
    def select(self, path: str, run: str | None = None, outcomes: str | None = None) -> Iterator[Selection]:
        batch = Batch([_local(path)], self.settings, outcomes=outcomes and _local(outcomes), limits=self._limits)
        with Store(self._store) as store:
            runs = batch.plan(store, Workers())
            if not runs:
                raise batch.refused[0] if batch.refused else InputError(path, "no traces found")
            yield Selection(batch, store, named(runs, run or None, path, "run"))

    def readable(self, selection: Selection, planned: Planned) -> Run:
        """The run as an investigating model sees it, placeholders included, so that its quotes hold in an answer.

        The last one is kept for the next page, under a hash of its content.
        """
        key, last = planned.key(self.settings), self._last
        if last is None or last[0] != key:
            self._last = last = key, Run(self.hidden(reveal(selection.trace(planned), self.settings.reveal)))
        return last[1]

    def hidden(self, value: T, *sources: Trace) -> T:
        """Without secrets. A quote may lack the words that give one away, so its sources are searched first."""
        return Redactor().redact((sources, value))[1] if self.settings.redact else value


def _local(path: str) -> str:
    """A pipe would block the server, and a URL would let a trace talk its reader into sending data out."""
    if path == STDIN:
        raise InputError(path, "standard input carries the protocol; give a file or a folder")
    if is_url(path):
        raise InputError(path, "URLs are not read over MCP; download the file first")
    path = os.path.expanduser(path)
    if not os.path.exists(path):
        raise InputError(path, f"no such file or folder (relative paths start at {os.getcwd()})")
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise InputError(path, "not a regular file or a folder")
    return path
