"""Invented reports, and the text that a terminal would show."""

from rich.console import Console

from tracedig.report import Report


def passed(task, **fields):
    return _report(task, {"outcome": "success", "verdict": "no_failure", **fields})


def failed(task, cause="refunded the wrong order", **fields):
    diagnosis = {
        "outcome": "failure",
        "verdict": "failure",
        "cause": cause,
        "causes_seen": [cause],
        "failure_type": "wrong_tool_arguments",
        "responsible": "agent",
        "confidence": 0.8,
        "first_failure_turn": 5,
        "root_cause": f"In task {task} it {cause}.",
    }
    return _report(task, {**diagnosis, **fields})


def _report(task, fields):
    return Report(**{"task_id": str(task), "trace_id": f"run-{task}", "source": f"runs/{task}.json", **fields})


def shown(renderable):
    console = Console(width=160, markup=False)
    with console.capture() as capture:
        console.print(renderable)
    return capture.get()
