"""What the grader knew: the tests that failed, and the files that passing runs of the same task changed."""

import re
from collections.abc import Iterator

from tracedig.signals.coding.edits import cite_edit
from tracedig.signals.coding.workspace import Workspace, is_incidental
from tracedig.signals.general.attempts import attempts
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, shorten
from tracedig.trace import PassingRun

LOG_TAIL = 200_000
_NOT_LOADED = re.compile(r"errors? during collection|ImportError while (?:importing|loading)|Failed to import test")
_FAILED_TEST = re.compile(r"^(?:FAILED|FAIL:|ERROR:?) (\S{1,300})", re.MULTILINE)


def find(run: Run) -> Iterator[Signal]:
    reference, tried = run.trace.reference, run.view(attempts)
    if reference is None or not tried or not (workspace := run.view(Workspace)).works_on_files:
        return
    log = (reference.test_log or "")[-LOG_TAIL:]
    logged = [name for name in _FAILED_TEST.findall(log) if "test" in name]
    # Logs also hold failures that the grader does not count, so they prove no harm by themselves.
    if failed := list(dict.fromkeys(reference.failed_checks or logged)):
        others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        yield Signal(
            kind="failed_hidden_tests",
            turn=tried[-1].step.turn,
            thread=tried[-1].step.thread,
            summary=f"In the grader's tests, `{shorten(failed[0], 140)}`{others} failed.",
            weight=0.3,
            facts={"loaded": int(not _NOT_LOADED.search(log))},
        )
    if workspace.fixes and reference.passing_runs:
        yield from _departures(workspace, reference.passing_runs)


def _departures(workspace: Workspace, passing_runs: list[PassingRun]) -> Iterator[Signal]:
    changed = [
        {_tail(path): path for action in passing.actions for path in action.paths if not is_incidental(path)}
        for passing in passing_runs
    ]
    ours = {_tail(edit.path) for edit in workspace.fixes}
    missed = [path for tail, path in changed[0].items() if tail not in ours and all(tail in c for c in changed)]
    if not missed:
        return
    elsewhere = not any(ours & files.keys() for files in changed)
    edit = workspace.fixes[0 if elsewhere else -1]
    theirs = f"every passing run of this task ({len(changed)}) changed `{shorten(missed[0])}`"
    yield Signal(
        kind="other_file_than_passing_runs" if elsewhere else "fewer_files_than_passing_runs",
        turn=edit.turn,
        thread=edit.attempt.step.thread,
        summary=f"The agent changed `{edit.path}`, but {theirs}, which this run left alone.",
        weight=0.7 if elsewhere else 0.5,
        citations=[cite_edit(edit, f"The agent changes `{edit.path}`, while {theirs}.")],
    )


def _tail(path: str) -> str:
    """Runs may have different working folders, so files are compared by name, with the folder for common names."""
    folder, _, name = path.rpartition("/")
    return f"{folder.rpartition('/')[2]}/{name}" if name.startswith(("__init__.", "index.", "mod.")) else name
