"""Writes invented logs to the test's own folder and loads them as a user would."""

import json
from pathlib import Path

import tracedig


def write(name, value):
    """A `.jsonl` name gets one line for each record."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    records = value if name.endswith(".jsonl") else [value]
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def load_one(value, name="run.json"):
    [trace] = tracedig.load(write(name, value))
    return trace


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def outline(trace):
    return [(event.turn, event.role, event.kind) for event in trace.events]


def answers(trace):
    """Each call's command, or else its tool, with the text of its result."""
    return [(call.command or call.tool, result and result.text) for call, result in trace.calls()]


def results(trace):
    return [event for event in trace.events if event.kind == "result"]


def marked(trace):
    return [(event.role, event.marker) for event in trace.events if event.marker]
