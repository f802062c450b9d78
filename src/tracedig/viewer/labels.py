"""A reader's verdicts, kept beside the store as a label file that `tracedig bench` reads."""

import threading
from pathlib import Path

import msgspec
from msgspec import Struct

from tracedig.bench.labels import Label, label_lines
from tracedig.errors import UsageError
from tracedig.files import replacing
from tracedig.report import FailureType, Report, Responsible
from tracedig.store import Result
from tracedig.trace import Outcome, Trace

FILE_NAME = "labels.jsonl"
AUTHOR = "viewer"


class Review(Struct, forbid_unknown_fields=True):
    """What a reader says about a run."""

    outcome: Outcome
    turn: int | None = None
    thread: str | None = None
    failure_type: FailureType | None = None
    responsible: Responsible | None = None


def label_of(review: Review, result: Result, trace: Trace, report: Report) -> Label:
    if review.outcome == "success":
        return Label(trace=_name(result), outcome="success", labelled_by=AUTHOR)
    root = (review.thread, review.turn, review.failure_type, review.responsible)
    if None in root[1:]:
        raise UsageError("a failure needs a turn, a failure type and who was responsible")
    if not any((event.thread, event.turn) == root[:2] for event in trace.events):
        raise UsageError(f"{'the run' if review.thread is None else 'that thread'} has no turn {review.turn}")
    diagnosed = (report.first_failure_thread, report.first_failure_turn, report.failure_type, report.responsible)
    return Label(
        trace=_name(result),
        outcome="failure",
        first_failure_turn=review.turn,
        first_failure_thread=review.thread,
        failure_type=review.failure_type,
        responsible=review.responsible,
        root_cause=report.root_cause if root == diagnosed else "",
        labelled_by=AUTHOR,
    )


class LabelFile:
    """One line for each run. Lines that are about other runs, or cannot be read, are left as they are."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._lock = threading.Lock()

    def find(self, result: Result) -> Label | None:
        return next(reversed(self._about(_name(result)).values()), None)

    def save(self, label: Label) -> None:
        with self._lock:
            earlier = self._about(label.trace)
            lines = self._path.read_bytes().split(b"\n") if self._path.exists() else []
            kept = [line for number, line in enumerate(lines, 1) if line and number not in earlier]
            with replacing(self._path) as file:
                file.writelines(line + b"\n" for line in (*kept, msgspec.json.encode(label)))

    def _about(self, name: str) -> dict[int, Label]:
        """A run's labels by their line numbers."""
        lines = label_lines(self._path) if self._path.exists() else ()
        return {number: label for number, label in lines if isinstance(label, Label) and label.trace == name}


def _name(result: Result) -> str:
    return result.file + result.run
