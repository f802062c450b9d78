"""Reads everything below some paths as one stream of traces, and keeps the account of what was left out."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import IO

from tracedig.errors import InputError, NotATrace
from tracedig.formats import BUILT_IN, SPANNING_FILES
from tracedig.limits import MB, Limits
from tracedig.loading.discovery import Input, discover
from tracedig.loading.outcomes import Outcomes, TraceKey
from tracedig.loading.reading import Reading
from tracedig.loading.storage import canonical
from tracedig.trace import Outcome, Trace

_HELD_IN_MEMORY = 16 * MB


class Scan:
    """An iterable of traces. Its counts and lists are complete once it has been iterated.

    A child's log may come before the parent that claims it, and an outcome's key is known to be unambiguous only at
    the end. Where either can happen, traces wait in a temporary file until every input has been read.
    """

    def __init__(self, paths: Sequence[str], limits: Limits | None = None, outcomes: str | None = None) -> None:
        self._paths = paths
        self._limits = limits or Limits()
        self._outcomes = None if outcomes is None else Outcomes.read(outcomes)
        self.refused: list[InputError] = []
        self.skipped: list[NotATrace] = []
        self.warnings: list[str] = []
        self.files_seen = 0

    @property
    def files_read(self) -> int:
        """Files that were read as part of another's run count too."""
        return self.files_seen - len(self.refused) - len(self.skipped)

    def __iter__(self) -> Iterator[Trace]:
        self.refused, self.skipped, self.warnings = [], [], []
        inputs = list(discover(self._paths, self._limits))
        self.files_seen = len(inputs)
        claimed: set[str] = set()
        waiting: list[TraceKey] = []
        with ExitStack() as stack:
            spool = None
            for reading, trace in self._read(inputs, claimed):
                if spool is None and (self._outcomes or (len(inputs) > 1 and _may_be_claimed(reading))):
                    spool = stack.enter_context(_spool())
                if spool is None:
                    yield trace
                else:
                    pickle.dump(trace, spool, pickle.HIGHEST_PROTOCOL)
                    waiting.append((trace.trace_id, reading.input.source, trace.task_id))
            if claimed:
                self.refused = [error for error in self.refused if not _is_in(error.source, claimed)]
                self.skipped = [error for error in self.skipped if not _is_in(error.source, claimed)]
            if spool is not None:
                yield from self._release(spool, waiting, claimed)

    def _read(self, inputs: list[Input | InputError], claimed: set[str]) -> Iterator[tuple[Reading, Trace]]:
        for item in inputs:
            if isinstance(item, InputError):
                self._leave_out(item, named=False)
            elif not _is_in(item.source, claimed):
                reading = Reading(item, self._limits)
                try:
                    for trace in reading:
                        yield reading, trace
                    claimed.update(reading.claimed)
                except InputError as error:
                    self._leave_out(error, item.named)

    def _leave_out(self, error: InputError, named: bool) -> None:
        error = type(error)(error.source, error.cause)  # without the traceback, which holds the file's content
        if isinstance(error, NotATrace) and not named:
            self.skipped.append(error)
        else:
            self.refused.append(error)

    def _release(self, spool: IO[bytes], waiting: list[TraceKey], claimed: set[str]) -> Iterator[Trace]:
        kept = {key[0]: key for key in waiting if not _is_in(key[1], claimed)}
        outcomes: dict[str, Outcome] = {}
        if self._outcomes:
            outcomes, unmatched = self._outcomes.resolve(kept.values())
            if unmatched:
                self.warnings.append(self._outcomes.unmatched_warning(unmatched))
        spool.seek(0)
        for trace_id, _, _ in waiting:
            trace: Trace = pickle.load(spool)
            if trace_id in kept:
                trace.outcome = outcomes.get(trace_id, trace.outcome)
                yield trace


def _may_be_claimed(reading: Reading) -> bool:
    return reading.reader in SPANNING_FILES or reading.reader not in BUILT_IN


def _is_in(source: str, claimed: set[str]) -> bool:
    return bool(claimed) and canonical(source) in claimed


def _spool() -> IO[bytes]:
    from tempfile import SpooledTemporaryFile

    return SpooledTemporaryFile(_HELD_IN_MEMORY)
