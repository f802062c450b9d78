"""Where the change departs from the files that passing runs of the same task changed."""

from collections.abc import Iterator

from tracedig.signals.coding.edits import cite_edit
from tracedig.signals.coding.workspace import Workspace, is_incidental
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, shorten
from tracedig.trace import PassingRun


def find(run: Run) -> Iterator[Signal]:
    reference = run.trace.reference
    if reference and reference.passing_runs and (workspace := run.view(Workspace)).fixes:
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
    theirs = f"every passing run of this task ({len(changed)}) changed"
    yield Signal(
        kind="other_file_than_passing_runs" if elsewhere else "fewer_files_than_passing_runs",
        turn=edit.turn,
        thread=edit.attempt.step.thread,
        summary=f"This run left `{shorten(missed[0])}` alone, though {theirs} it.",
        weight=0.7 if elsewhere else 0.5,
        citations=[cite_edit(edit, f"The agent changes `{edit.file}`, while {theirs} `{shorten(missed[0])}`.")],
    )


def _tail(path: str) -> str:
    """Runs may have different working folders, so files are compared by name, with the folder for common names."""
    folder, _, name = path.rpartition("/")
    return f"{folder.rpartition('/')[2]}/{name}" if name.startswith(("__init__.", "index.", "mod.")) else name
