"""Reads one input: opens its container, finds its reader and names its runs."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from tracedig.errors import InputError, NotATrace, TracedigError
from tracedig.formats import Reader, readers
from tracedig.formats.builder import sample
from tracedig.formats.jsontext import clean
from tracedig.limits import MB, Limits
from tracedig.loading import bystanders, storage
from tracedig.loading.containers import PARQUET, ZIP, OverLimit, parquet_rows, size_and_start, text_stream
from tracedig.loading.decoding import Content, Losses
from tracedig.loading.discovery import Input
from tracedig.loading.surroundings import Surroundings
from tracedig.loading.swe_bench import add_outcome_from_beside
from tracedig.trace import Coverage, Trace

ANOTHER_RUN = "another run, which could not be read"
_PROBED_RECORDS = 8
_PARTS_OF_A_RUN = re.compile(r"step|turn|round|iteration|event|call|request|message|history|trajectory", re.I)
_REPORT_KEYS = {"patch_exists", "resolved_ids"}

Numbered = Iterable[tuple[int, Any]]


class Reading:
    """Iterate it for the traces of one input. It raises `InputError`, or `NotATrace` for a file that is no trace."""

    def __init__(self, input: Input, limits: Limits | None = None) -> None:
        self.input = input
        self.reader = ""  # the name of the reader at work
        self._source = clean(input.source)
        self._limits = limits or Limits()
        self._around = Surroundings(input, self._limits)
        self._losses = Losses()
        self._run_by_run = False

    @property
    def touched(self) -> list[str]:
        """Every other path that was consulted, whether it was there or not."""
        return list(self._around.touched)

    @property
    def claimed(self) -> list[str]:
        """The other files that are part of this run."""
        return list(self._around.claimed)

    def __iter__(self) -> Iterator[Trace]:
        """Each trace is held back until the next is read, since only then is it known whether there are several."""
        held: Trace | None = None
        taken: dict[str, int] = {}
        try:
            for trace in self._traces():
                trace.source = self._source
                trace.coverage.warnings += self._around.take_warnings()
                add_outcome_from_beside(trace, self.reader, self._around)
                if held is not None:
                    yield self._named(held, taken)
                held = trace
        except InputError:
            if held is not None:
                yield self._named(held, taken)
            raise
        if held is None:
            raise InputError(self._source, str(self._losses) or f"holds no run, though it looks like {self.reader}")
        if self._losses.count:
            self._report_losses(held.coverage)
        if not taken:
            held.trace_id = self.input.name
        yield self._named(held, taken) if taken else held

    def _report_losses(self, coverage: Coverage) -> None:
        """The last run carries the warning. Where each record is a whole run, a lost one leaves no hole in it."""
        coverage.records += self._losses.count
        if self._run_by_run:
            coverage.records_skipped[ANOTHER_RUN] = self._losses.count
        else:
            coverage.records_not_understood += self._losses.count
        coverage.warnings.append(str(self._losses))

    def _named(self, trace: Trace, taken: dict[str, int]) -> Trace:
        own = name = clean(str(trace.trace_id or _run_name(trace) or len(taken) + 1))
        while name in taken:
            taken[own] += 1
            name = f"{own}~{taken[own]}"
        taken[name] = 1
        trace.trace_id = f"{self.input.name}#{name}"
        return trace

    def _traces(self) -> Iterator[Trace]:
        try:
            data = self.input.data
            with storage.open_binary(self.input.source) if data is None else io.BytesIO(data) as file:
                yield from self._from_file(file)
        except InputError as error:
            # A reader knows its file only by name.
            raise type(error)(self._source, clean(error.cause)) from None
        except TracedigError:
            raise
        except OSError as error:
            raise InputError(self._source, storage.explain(error)) from error
        except Exception as error:
            raise InputError(self._source, self._damaged(error)) from error

    def _from_file(self, file: BinaryIO) -> Iterator[Trace]:
        size, start = size_and_start(file)
        expected = self.input.named or bystanders.is_expected_trace(self._source)
        if size > self._limits.max_file_mb * MB:
            error = OverLimit.of(self._source, "larger than", "max_file_mb", self._limits)
            raise error if expected or start.lstrip().startswith((b"{", b"[")) else self._by_name(error.cause)
        if start.startswith(ZIP):
            return self._from_archive(file)
        if start.startswith(PARQUET):
            return self._from_records(enumerate(parquet_rows(file, self._source, self._limits), 1), "row")
        stream, start = text_stream(file, start, self._source, self._limits)
        if b"\0" in start and not start.startswith(b'{"'):
            raise self._by_name("binary data, not a trace")
        try:
            content = Content(stream, self._source, self._limits, json_expected=expected)
        except InputError as error:
            raise error if start.lstrip().startswith((b"{", b"[{")) else self._by_name(error.cause) from None
        self._losses = content.losses
        if content.records is not None:
            return self._from_records(content.records, "line")
        return self._from_value(content.value)

    def _from_archive(self, file: BinaryIO) -> Iterator[Trace]:
        from tracedig.formats import inspect_ai

        self.reader = "inspect_ai"
        try:
            yield from inspect_ai.read_archive(file, self._around, self._limits)
        except NotATrace as error:
            raise self._by_name(error.cause) from None

    def _from_records(self, numbered: Numbered, unit: str) -> Iterator[Trace]:
        numbered = iter(numbered)
        head = list(islice(numbered, _PROBED_RECORDS))
        if _are_whole_runs([record for _, record in head]):
            return self._one_by_one(chain(head, numbered), unit)
        head += numbered
        return self._from_value([record for _, record in head], head, unit)

    def _from_value(self, value: Any, numbered: Numbered | None = None, unit: str = "item") -> Iterator[Trace]:
        if isinstance(value, list) and _are_whole_runs(value):
            return self._one_by_one(numbered or enumerate(value, 1), unit)
        # Reports are common, and asking every reader would mean importing them all.
        if isinstance(value, dict) and value.keys() & _REPORT_KEYS and not bystanders.may_be_a_run(value):
            raise bystanders.by_content(self._source, value)
        # A JSON Lines file of one line is also a document.
        for shape in (value, [value]) if isinstance(value, dict) else (value,):
            if found := _reader_of(shape):
                self.reader = found[0]
                return found[1].read(shape, self._around)
        if isinstance(value, dict) and (runs := _listed_runs(value)):
            return self._from_value(runs)
        if isinstance(value, str):
            raise self._by_name(f"neither JSON nor a log that tracedig reads; it begins {sample(value[:60])}")
        if self._losses.count and not value:
            raise InputError(self._source, str(self._losses))
        raise bystanders.by_content(self._source, value)

    def _one_by_one(self, runs: Numbered, unit: str) -> Iterator[Trace]:
        self._run_by_run = True
        for number, run in runs:
            if (found := _reader_of(run)) is None:
                self._losses.add(f"{unit} {number} is not a run: {sample(run)}")
                continue
            self.reader = found[0]
            try:
                yield from found[1].read(run, self._around)
            except InputError as error:
                self._losses.add(f"{unit} {number}: {error.cause}")
            except Exception as error:
                self._losses.add(f"{unit} {number} is {self._damaged(error)}")

    def _by_name(self, cause: str) -> InputError:
        return bystanders.by_name(self._source, cause, named=self.input.named)

    def _damaged(self, error: Exception) -> str:
        kind = f"{self.reader} " if self.reader else ""
        return clean(f"damaged {kind}data ({type(error).__name__}: {' '.join(str(error)[:200].split())})")


def _run_name(trace: Trace) -> str:
    if trace.task_id is None:
        return ""
    return trace.task_id if trace.trial is None else f"{trace.task_id}-trial{trace.trial}"


def _accepts(reader: Reader, value: Any) -> bool:
    try:
        return reader.sniff(value)
    except Exception:
        # A shape that one reader trips over may still be another's.
        return False


def _reader_of(value: Any) -> tuple[str, Reader] | None:
    return next((entry for entry in readers() if _accepts(entry[1], value)), None)


def _listed_runs(document: dict[str, Any]) -> list[Any]:
    """The one list of runs in a document, under any key that does not name the parts of a single run."""
    lists = [value for key, value in document.items() if isinstance(value, list) and not _PARTS_OF_A_RUN.search(key)]
    lists = list(filter(_are_whole_runs, lists))
    return lists[0] if len(lists) == 1 else []


def _are_whole_runs(records: list[Any]) -> bool:
    """Whether the first reader with an interest wants the records one by one and not together."""
    probed = [record for record in records[:_PROBED_RECORDS] if isinstance(record, dict | list)]
    for _, reader in readers():
        if _accepts(reader, records):
            return False
        if any(_accepts(reader, record) for record in probed):
            return True
    return False
