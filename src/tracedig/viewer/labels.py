"""A reader's verdicts, kept beside the store as a label file that `tracedig bench` reads."""

import threading
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tracedig.errors import UsageError
from tracedig.files import replacing
from tracedig.report import FailureType, Report, Responsible
from tracedig.store import Result
from tracedig.trace import Outcome, Trace

FILE_NAME = "labels.jsonl"

Label = dict[str, Any]


class Review(Struct, forbid_unknown_fields=True):
    """What a reader says about a run."""

    outcome: Outcome
    turn: int | None = None
    thread: str | None = None
    failure_type: FailureType | None = None
    responsible: Responsible | None = None


def label_of(review: Review, result: Result, trace: Trace, report: Report) -> Label:
    label: Label = {"trace": _name(result), "outcome": review.outcome}
    if review.outcome == "failure":
        if review.turn is None or review.failure_type is None or review.responsible is None:
            raise UsageError("a failure needs a turn, a failure type and who was responsible")
        if not any((event.thread, event.turn) == (review.thread, review.turn) for event in trace.events):
            raise UsageError(f"{'the run' if review.thread is None else 'that thread'} has no turn {review.turn}")
        root = {
            "first_failure_turn": review.turn,
            "first_failure_thread": review.thread,
            "failure_type": review.failure_type,
            "responsible": review.responsible,
        }
        label |= {name: value for name, value in root.items() if value is not None}
        if all(getattr(report, name) == value for name, value in root.items()):
            label["root_cause"] = report.root_cause
    return label | {"labelled_by": "viewer"}


class LabelFile:
    """One line for each run. Lines that are about other runs, or cannot be read, are left as they are."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._lock = threading.Lock()

    def find(self, result: Result) -> Label | None:
        labels = (_decoded(line) for line in reversed(self._lines()))
        return next((label for label in labels if label.get("trace") == _name(result)), None)

    def save(self, label: Label) -> None:
        with self._lock:
            others = [line for line in self._lines() if _decoded(line).get("trace") != label["trace"]]
            with replacing(self._path) as file:
                file.writelines(line + b"\n" for line in (*others, msgspec.json.encode(label)))

    def _lines(self) -> list[bytes]:
        return self._path.read_bytes().splitlines() if self._path.exists() else []


def _name(result: Result) -> str:
    return result.file + result.run


def _decoded(line: bytes) -> Label:
    try:
        return msgspec.json.decode(line, type=Label)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return {}
