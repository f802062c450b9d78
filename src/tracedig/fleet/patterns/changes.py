"""verify, refine and branch: what an agent does around its changes to files."""

import re
from collections.abc import Iterator, Sequence

from tracedig.fleet.calls import content, excerpt, label, program
from tracedig.fleet.patterns.occurrence import Hit, Thread, result_of, turns_of
from tracedig.formats.shell import command_effect
from tracedig.signals.run import Step

VERIFY_WITHIN_CALLS = 3
FEWEST_REFINEMENTS = 3
# Sizes that merely wobble downwards are not a refinement.
LAST_TO_FIRST_SIZE = 0.5
JUDGED_WITHIN_CALLS = 10
LABEL_LENGTH = 90
_HOUSEKEEPING = {"rm", "rmdir", "mkdir", "touch"}
_QUOTED_FILE = re.compile(r"""["'/]([\w.-]{1,100}\.\w{1,5})["']""")
_DEBUG_PRINT = re.compile(r"(?i)(?:print|log)\w{0,3}!?\(.{0,10}debug")
_SCRIPT = re.compile(r"\b(?:python[\d.]*|node|ruby|bash|sh) ([^-\s]\S*)")
_RESTORES_STASH = ("stash pop", "stash apply")


def verifications(thread: Thread) -> Iterator[Hit]:
    """A test, lint or type check within three calls of a change."""
    steps = thread.steps
    unchecked = 0
    for place, step in enumerate(steps):
        if (check := _check_in(step)) is None:
            continue
        recent = steps[max(unchecked, place - VERIFY_WITHIN_CALLS) : place]
        changes = [*filter(_changes, recent), *([step] if step.kind == "edit" else [])]
        if change := next((change for change in reversed(changes) if not _runs_own_script(check, change)), None):
            changed = change.call.paths[0] if change.call.paths else label(change.call, LABEL_LENGTH)
            summary = f"{excerpt(check, LABEL_LENGTH)} after a change to {changed}"
            yield Hit("verify", turns_of((change, step)), result_of(step), summary)
        unchecked = place + 1


def refinements(thread: Thread) -> Iterator[Hit]:
    """One file edited three or more times in a row, each change smaller than the one before."""
    steps = thread.steps
    series: list[list[int]] = []
    latest: dict[str, list[int]] = {}
    made: set[str] = set()
    for place, step in enumerate(steps):
        if _changes(step) and len(step.call.paths) == 1:
            path = step.call.paths[0].removeprefix("./")
            # Making an earlier edit again is going round in circles.
            is_new = (edit := content(step.call)) not in made
            made.add(edit)
            if is_new and path in latest and 0 < _size(step) < _size(steps[latest[path][-1]]):
                latest[path].append(place)
            else:
                latest[path] = [place]
                series.append(latest[path])
    for places in series:
        edits = [steps[place] for place in places]
        if len(edits) >= FEWEST_REFINEMENTS and _size(edits[-1]) <= _size(edits[0]) * LAST_TO_FIRST_SIZE:
            sizes = f"from {_size(edits[0]):,} characters down to {_size(edits[-1]):,}"
            summary = f"{len(edits)} edits of {edits[0].call.paths[0]}, {sizes}"
            yield Hit("refine", turns_of(edits), result_of(_check_of(steps, places[-1])), summary)


def branches(thread: Thread) -> Iterator[Hit]:
    """Changes abandoned by a reset, checkout, stash or undo. The result is that of the next approach."""
    steps = thread.steps
    restored_until = max((place for place, step in enumerate(steps) if _restores_stash(step)), default=-1)
    standing: dict[str, Step] = {}
    for place, step in enumerate(steps):
        # Taking a debugging line out again gives up no approach.
        if _changes(step) and not _DEBUG_PRINT.search(step.call.change or ""):
            standing.update(dict.fromkeys([*_names(step), *_rewritten_by_script(step)] or [""], step))
        elif step.kind == "revert" and not step.failed:
            stashed = "stash" in (step.call.command or "") and place <= restored_until
            if stashed or (step.said and "temporar" in step.said.text.lower()):
                continue  # set aside for a moment, usually to try the old code
            names = [name for name in _names(step) if "." in name.strip(".")]
            undone = [standing.pop(name) for name in names or list(standing) if name in standing]
            if undone and not (standing and _submits_next(steps, place)):
                last = max(undone, key=lambda edit: edit.index)
                summary = f"{label(step.call, LABEL_LENGTH)} gave up the change of turn {last.turn}"
                yield Hit("branch", turns_of((last, step)), result_of(_check_of_next_change(steps, place)), summary)


def _changes(step: Step) -> bool:
    return step.kind == "edit" and not step.failed and bool(step.call.change or program(step.call) not in _HOUSEKEEPING)


def _size(step: Step) -> int:
    return len(step.call.change or "")


def _names(step: Step) -> list[str]:
    """File names without folders, because one file goes by both relative and absolute paths."""
    return [path.rpartition("/")[2] for path in step.call.paths]


def _rewritten_by_script(step: Step) -> list[str]:
    """An agent often edits a file by writing a script that names and rewrites it."""
    script = step.call.change or ""
    return _QUOTED_FILE.findall(script) if ".write" in script else []


def _check_in(step: Step) -> str | None:
    """The check that a call is, or that ends a command line such as `sed -i ... && pytest`."""
    if step.kind != "edit":
        return label(step.call) if step.kind == "test" else None
    last = (step.call.command or "").rstrip().rpartition("\n")[2].rpartition("&&")[2]
    return excerpt(last) if last and command_effect(last).kind == "test" else None


def _runs_own_script(check: str, change: Step) -> bool:
    """Writing a script and then running it is an experiment, even if the script is named like a test."""
    script = _SCRIPT.search(check)
    return script is not None and set(_names(change)) == {script[1].rpartition("/")[2]}


def _restores_stash(step: Step) -> bool:
    return any(words in (step.call.command or "") for words in _RESTORES_STASH)


def _submits_next(steps: Sequence[Step], place: int) -> bool:
    """Reverting some files and handing in the rest is tidying up."""
    ahead = steps[place + 1 : place + 1 + JUDGED_WITHIN_CALLS]
    return next((step.kind == "submit" for step in ahead if step.kind == "submit" or _changes(step)), False)


def _check_of(steps: Sequence[Step], place: int) -> Step | None:
    """The first check of the change at `place`, before anything else is changed."""
    for step in steps[place + 1 : place + 1 + JUDGED_WITHIN_CALLS]:
        if step.kind == "test":
            return step
        if _changes(step):
            break
    return None


def _check_of_next_change(steps: Sequence[Step], place: int) -> Step | None:
    later = range(place + 1, min(place + 1 + JUDGED_WITHIN_CALLS, len(steps)))
    return next((check for at in later if _changes(steps[at]) and (check := _check_of(steps, at))), None)
