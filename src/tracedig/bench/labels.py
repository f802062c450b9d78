"""The label format, and files of it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from tracedig.errors import InputError
from tracedig.formats.jsontext import decode_text, parse_json
from tracedig.trace import Outcome

Turn = Annotated[int, Meta(ge=1)]


class ChainStep(Struct):
    turn: Turn
    what: str = ""


class Label(Struct, kw_only=True, omit_defaults=True):
    """What is taken to be true of one run. All its turns are in `first_failure_thread`."""

    trace: Annotated[str, Meta(min_length=1)]
    outcome: Outcome
    first_failure_turn: Turn | None = None
    first_failure_thread: str | None = None
    also_defensible: list[Turn] = field(default_factory=list)
    first_visible_turn: Turn | None = None
    responsible: str | None = None
    failure_type: str | None = None
    downstream_types: list[str] = field(default_factory=list)
    root_cause: str = ""
    causal_chain: list[ChainStep] = field(default_factory=list)
    evidence_turns: list[Turn] = field(default_factory=list)
    anchor_turns: list[Turn] = field(default_factory=list)
    confidence: str | float | None = None
    labelled_by: str = ""
    model: str | None = None
    packet: dict[str, Any] | None = None  # what that model was shown

    def turns(self) -> set[int]:
        single = (self.first_failure_turn, self.first_visible_turn, *(step.turn for step in self.causal_chain))
        return {*filter(None, single), *self.also_defensible, *self.evidence_turns, *self.anchor_turns}


def read_labels(file: Path) -> list[Label]:
    """One label for each trace: the last, where a trace has several. A line that is no label is an error."""
    labels = {}
    for line, found in label_lines(file):
        if isinstance(found, str):
            raise InputError(str(file), f"line {line}: {found}")
        labels[found.trace] = found
    return list(labels.values())


def label_lines(file: Path) -> Iterator[tuple[int, Label | str]]:
    """Each line's number, with its label or the reason why it is none."""
    try:
        text = decode_text(file.read_bytes())
    except OSError as error:
        raise InputError(str(file), error.strerror or str(error)) from None
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if line.strip():
            yield number, _parse(line)


def _parse(line: str) -> Label | str:
    try:
        record = parse_json(line)
    except (ValueError, RecursionError):
        return "not valid JSON; a label is one object on one line"
    if not isinstance(record, dict):
        return "not a JSON object"
    try:
        return msgspec.convert({key: value for key, value in record.items() if value is not None}, Label)
    except msgspec.ValidationError as error:
        return str(error).replace("`$.", "`")


def append_label(file: Path, label: Label) -> None:
    """Add one line in a single write, and leave every other byte as it is."""
    with file.open("a+b") as opened:
        opened.seek(max(opened.seek(0, os.SEEK_END) - 1, 0))
        separator = b"" if opened.read(1) in (b"", b"\n") else b"\n"
        opened.write(separator + msgspec.json.encode(label) + b"\n")
