"""Invents labelled sets, and experiments whose reports a test dictates."""

import json
from pathlib import Path

import msgspec

from tests.runs import Script
from tracedig.formats.native import to_native
from tracedig.investigation.artifacts import Artifacts
from tracedig.report import Candidate, Citation, Report
from tracedig.settings import Settings
from tracedig.store import Encoded, Result, Store
from tracedig.store.packing import pack

encode = msgspec.json.encode


def short_run(outcome="failure", *, steps=4, note=""):
    """Calls are at even turns. The one at turn 4 fails, and the edit is at turn 6."""
    script = Script(f"Make the totals round half up. {note}").read("billing.py", "def total(): ...")
    script.shell("pytest tests", "1 failed: total(0.5) gave 0", code=1).edit("report.py", "PLACES = 2")
    for number in range(steps - 3):
        script.read(f"module_{'abcdefghij'[number % 10] * (1 + number // 10)}.py", "pass")
    return script.say("The totals are fixed now.").trace(outcome=outcome)


def write_runs(path, *traces):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"".join(encode(to_native(trace)) + b"\n" for trace in traces))


def write_labels(path, *labels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(label) + "\n" for label in labels))


def read_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def failed(trace, turn, **fields):
    return {"trace": trace, "outcome": "failure", "first_failure_turn": turn, "labelled_by": "model", **fields}


def passed(trace):
    return {"trace": trace, "outcome": "success", "labelled_by": "grader"}


def blames(turn, *, cites=(), also=(), **fields):
    return Report(
        verdict="failure",
        first_failure_turn=turn,
        candidates=[Candidate(candidate, "", "wrong_fix", 0.5) for candidate in (turn, *also)],
        evidence=[Citation(cited, "quote") for cited in cites],
        **fields,
    )


def store_experiment(name, reports, *, folder="/runs", settings=None, trace=None):
    """`reports` maps a file name, perhaps with a run, to its report. Each took half a second."""
    with Store(".tracedig") as store:
        store.begin_experiment(name, settings or Settings())
        store.save_blob(name, pack(trace or short_run(steps=12))[1])
        for path, report in reports.items():
            file, mark, run = path.partition("#")
            store.save_investigation(name + path, name, Encoded(encode(report), encode(Artifacts()), 0.5))
            trace_id = file.removesuffix(".json") + mark + run
            store.save_result(name, Result(f"{folder}/{file}", mark + run, trace_id, "", name + path))
        store.flush()


def figures(result, method, split="all", group=None):
    """The metrics of one row of `bench --json`."""
    rows = read_lines(result.stdout)
    (row,) = (row for row in rows if (row["method"], row["split"], row["group"]) == (method, split, group))
    return row["metrics"]
