"""verify, refine and branch: what an agent does around its changes to files."""

from collections.abc import Iterator, Sequence

from tracedig.fleet.calls import label
from tracedig.fleet.patterns.occurrence import Hit, Thread, result_of, turns_of
from tracedig.signals.run import Step

VERIFY_WITHIN_CALLS = 3
FEWEST_REFINEMENTS = 3
# Sizes that merely wobble downwards are not a refinement.
LAST_TO_FIRST_SIZE = 0.5
JUDGED_WITHIN_CALLS = 10
LABEL_LENGTH = 90
_RESTORES_STASH = ("stash pop", "stash apply")


def verifications(thread: Thread) -> Iterator[Hit]:
    """A test, lint or type check within three calls of a change."""
    change, changed_at = None, 0
    for place, step in enumerate(thread.steps):
        if _changes(step):
            change, changed_at = step, place
        elif step.kind == "test" and change and place - changed_at <= VERIFY_WITHIN_CALLS:
            changed = change.call.paths[0] if change.call.paths else label(change.call, LABEL_LENGTH)
            summary = f"{label(step.call, LABEL_LENGTH)} after a change to {changed}"
            yield Hit("verify", turns_of((change, step)), result_of(step), summary)
            change = None


def refinements(thread: Thread) -> Iterator[Hit]:
    """One file edited three or more times in a row, each change smaller than the one before."""
    steps = thread.steps
    series: list[list[int]] = []
    latest: dict[str, list[int]] = {}
    for place, step in enumerate(steps):
        if _changes(step) and len(step.call.paths) == 1:
            path = step.call.paths[0].removeprefix("./")
            if path in latest and 0 < _size(step) < _size(steps[latest[path][-1]]):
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
        if _changes(step):
            for name in _names(step) or [""]:
                standing.pop(name, None)
                standing[name] = step
        elif step.kind == "revert" and not step.failed:
            if "stash" in (step.call.command or "") and place <= restored_until:
                continue  # set aside for a moment, usually to try the old code
            names = [name for name in _names(step) if "." in name.strip(".")]
            undone = [standing.pop(name) for name in names or list(standing) if name in standing]
            if undone:
                last = max(undone, key=lambda edit: edit.index)
                summary = f"{label(step.call, LABEL_LENGTH)} gave up the change of turn {last.turn}"
                yield Hit("branch", turns_of((last, step)), result_of(_check_of_next_change(steps, place)), summary)


def _changes(step: Step) -> bool:
    return step.kind == "edit" and not step.failed


def _size(step: Step) -> int:
    return len(step.call.change or "")


def _names(step: Step) -> list[str]:
    """File names without folders, because one file goes by both relative and absolute paths."""
    return [path.rpartition("/")[2] for path in step.call.paths]


def _restores_stash(step: Step) -> bool:
    return any(words in (step.call.command or "") for words in _RESTORES_STASH)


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
