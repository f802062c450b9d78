"""Puts invented investigations in a store, a file or a running viewer."""

import threading
from contextlib import contextmanager
from pathlib import Path

import msgspec

from tracedig.investigation.artifacts import Artifacts, Investigation
from tracedig.investigation.graph import causal_graph
from tracedig.render.html import write_report
from tracedig.report import Link, Report
from tracedig.settings import Settings
from tracedig.store import Encoded, Result, Store
from tracedig.store.packing import pack
from tracedig.viewer import Viewer


def blaming(trace, *evidence, **fields):
    """A run with a report whose root is the first citation, so that no test of a page depends on the rules."""
    root = evidence[0]
    facts = {
        "trace_id": "run",
        "turns": trace.turns,
        "verdict": "failure",
        "outcome": "failure",
        "first_failure_turn": root.turn,
        "first_failure_thread": root.thread,
        "failure_type": "wrong_fix",
        "responsible": "agent",
        "root_cause": "The agent changed the wrong thing.",
        "cause": "changed the wrong thing",
        "confidence": 0.8,
        "evidence": list(evidence),
        "causal_chain": [Link(citation.turn, "A step.", citation.thread) for citation in evidence],
    }
    report = Report(**facts | fields)
    report.causal_graph = causal_graph(report)
    return trace, Investigation(report, Artifacts())


def without_a_root(trace, **fields):
    return trace, Investigation(Report(**{"trace_id": "run", "turns": trace.turns} | fields), Artifacts())


def keep(store, runs, experiment="latest"):
    store.begin_experiment(experiment, Settings())
    for number, (trace, found) in enumerate(runs):
        key = f"{experiment}-{number}"
        store.save_blob(key, pack(trace)[1])
        encoded = Encoded(msgspec.json.encode(found.report), msgspec.json.encode(found.artifacts), 0.0)
        store.save_investigation(key, key, encoded)
        store.save_result(experiment, Result(f"/runs/{experiment}.jsonl", f"#{number}", found.report.trace_id, "", key))
    store.flush()
    return store.results(experiment)


def report_file(*runs, redact=True):
    target = Path("report.html").resolve()
    with Store(None) as store:
        write_report(target, store, keep(store, runs), redact=redact)
    return target


@contextmanager
def serving(folder, **experiments):
    with Store(folder) as store:
        for name, runs in experiments.items():
            keep(store, runs, name)
        with Viewer(store, Path(folder), experiment=next(iter(experiments), None)) as viewer:
            threading.Thread(target=viewer.serve_forever, args=(0.01,)).start()
            try:
                yield viewer
            finally:
                viewer.shutdown()
