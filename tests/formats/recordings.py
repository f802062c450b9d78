"""Writes invented recordings to files and reads them as a user would."""

import json
from pathlib import Path

from tracedig.loading import Scan


def save(value, name="run.json", *, lines=False):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in value) if lines else json.dumps(value))
    return name


def traces_at(path):
    scan = Scan([str(path)])
    traces = list(scan)
    assert not scan.refused
    return traces


def read(value, *, lines=False):
    (trace,) = traces_at(save(value, lines=lines))
    return trace


def exchanges(trace):
    """Each call as its tool, its arguments and the text of its result."""
    return [(call.tool, call.arguments, result and result.text) for call, result in trace.calls()]


def outline(trace):
    return [(event.turn, event.role, event.kind) for event in trace.events if event.thread is None]
