"""The edits that last, the reasoning that decided on them, and work that never reached the project."""

import re
from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.coding.workspace import Edit, Workspace, is_throwaway
from tracedig.signals.general.attempts import attempts
from tracedig.signals.general.endings import success_claim
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten

MOST_EDITS = 6
# Reasoning decides an edit if it is this long, and this many times longer than what is said with the edit itself.
DELIBERATION, LONGER_BY = 1_200, 3
TURNS_BEFORE_EDIT = 20
# Reasoning that refers to the task this often is a debate on what the task means, rather than on how to write it.
FEWEST_REFERENCES, CHARACTERS_PER_REFERENCE = 5, 500

_IDENTIFIER = re.compile(r"[A-Za-z_]\w{5,60}")
_THE_TASK = re.compile(r"\b(?:the (?:pr|issue|task|user|description|ticket)\b|requirement)", re.IGNORECASE)


def find(run: Run) -> Iterator[Signal]:
    workspace = run.view(Workspace)
    if not workspace.works_on_files:
        return
    if workspace.fixes:
        edits = workspace.main_fixes[:MOST_EDITS]
        yield from (_surviving_edit(run, edit, place) for place, edit in enumerate(edits))
        yield from _first_try(run, edits[0]) or _decision(run, edits[0])
        yield from _submission(run, edits[0])
    else:
        yield from _no_source_change(run, workspace)
    if outside := next((edit for edit in workspace.edits if edit.role == "outside"), None):
        yield Signal(
            kind="edit_outside_project",
            turn=outside.turn,
            thread=outside.attempt.step.thread,
            summary=f"The agent changed `{outside.file}`, an installed file outside the project.",
            weight=0.4 if workspace.fixes else 0.7,
            citations=[outside.attempt.cite(f"The agent edits `{outside.file}`.", "mistake", around=outside.path)],
            facts={"path": outside.path},
        )


def cite_edit(edit: Edit, claim: str) -> Citation:
    return edit.attempt.cite_reason(claim) or edit.attempt.cite(claim, "mistake", around=edit.line)


def _surviving_edit(run: Run, edit: Edit, place: int) -> Signal:
    step = edit.attempt.step
    wrote = f", writing `{shorten(edit.line)}`" if edit.line else ""
    return Signal(
        kind="surviving_edit",
        turn=edit.turn,
        thread=step.thread,
        summary=f"The agent changed `{edit.file}`{wrote}.",
        weight=0.7 if place == 0 else 0.45,
        citations=[cite_edit(edit, f"The agent changes `{edit.file}`{wrote}."), *_code_seen(run, edit)],
        facts={"path": edit.path, "place": place, "step": f"The agent changes `{edit.file}`{wrote}."},
    )


def _code_seen(run: Run, edit: Edit) -> list[Citation]:
    """The code as the agent had it in view just before the edit."""
    index = edit.index
    look = run.steps[index - 1] if index else None
    if not look or look.kind != "read" or look.failed or not look.result or look.thread != edit.attempt.step.thread:
        return []
    if look.call.paths and edit.path not in map(run.view(Workspace).name, look.call.paths):
        return []
    names = sorted(_IDENTIFIER.findall(edit.line or edit.attempt.action[:2000]), key=len, reverse=True)[:20]
    shared = next((name for name in names if name in look.result.text), None)
    claim = f"The agent reads the part of `{edit.file}` that it goes on to change."
    return [cite(look.result, claim, "violated", around=shared)] if shared else []


def _submission(run: Run, edit: Edit) -> Iterator[Signal]:
    submit = next((a for a in reversed(run.view(attempts)) if a.step.kind == "submit"), None)
    if submit and submit.step.index > edit.index:
        summary = f"The agent submits the change to `{edit.file}`."
        step = submit.step
        yield Signal(
            kind="submission",
            turn=step.turn,
            thread=step.thread,
            summary=summary,
            weight=0.1,
            citations=[cite(step.said, summary) if step.said else submit.cite(summary)],
        )


def _first_try(run: Run, edit: Edit) -> list[Signal]:
    """An edit that was rejected and then only touched up was decided on at its first try."""
    first = None
    for attempt in reversed([a for a in run.view(attempts) if a.step.index < edit.index]):
        step = attempt.step
        if not (step.kind == "edit" and step.failed and step.call.paths == edit.attempt.step.call.paths):
            break
        if edit.line and edit.line in (step.call.change or ""):
            first = attempt
    if first is None:
        return []
    summary = (
        f"The agent first tried to write `{shorten(edit.line)}` into `{edit.file}` at turn {first.step.turn}, "
        f"and the edit was accepted at turn {edit.turn}."
    )
    claim = f"The agent first tries this change to `{edit.file}`."
    return [
        Signal(
            kind="decision",
            turn=first.step.turn,
            last_turn=edit.turn,
            thread=first.step.thread,
            summary=summary,
            weight=0.6,
            citations=[first.cite_reason(claim) or first.cite(claim, "mistake", around=edit.line)],
        )
    ]


def _decision(run: Run, edit: Edit) -> Iterator[Signal]:
    step = edit.attempt.step
    names = set(_IDENTIFIER.findall((step.call.change or edit.attempt.action)[:4000]))
    names = {name for name in names if not name.islower() or "_" in name}
    floor = max(DELIBERATION, LONGER_BY * len(step.said.text) if step.said else 0)
    events = (e for back in range(1, TURNS_BEFORE_EDIT + 1) for e in run.turns.get((step.thread, step.turn - back), ()))
    thoughts = [e for e in events if e.role == "agent" and e.kind != "call" and len(e.text) >= floor]
    for thought in sorted(thoughts, key=lambda event: -len(event.text)):
        if shared := sorted(name for name in names if name in thought.text):
            name = max(shared, key=len)
            claim = f"The agent reasons its way to changing `{edit.file}` around `{name}`."
            on_the_task = _debate_on_the_task(thought.text)
            yield Signal(
                kind="decision",
                turn=thought.turn,
                last_turn=edit.turn,
                thread=step.thread,
                summary=f"At turn {thought.turn} the agent settled on the approach to `{name}` "
                f"that it wrote into `{edit.file}` at turn {edit.turn}.",
                weight=0.6,
                citations=[cite(thought, claim, "mistake", around=on_the_task or thought.text.rfind(name))],
                facts={"on_the_task": int(on_the_task is not None)},
            )
            return


def _debate_on_the_task(text: str) -> int | None:
    """Where such a debate last refers to the task, which is where it settles on a reading."""
    places = [reference.start() for reference in _THE_TASK.finditer(text)]
    return places[-1] if len(places) >= max(FEWEST_REFERENCES, len(text) / CHARACTERS_PER_REFERENCE) else None


def _no_source_change(run: Run, workspace: Workspace) -> Iterator[Signal]:
    patch, tried = workspace.patch, run.view(attempts)
    # A patch may hold changes that no call shows, made by a formatter or a generator.
    if not tried or any(workspace.role(path) == "source" and not path.startswith(".") for path in patch or ()):
        return
    scratch = list(dict.fromkeys(edit.path for edit in workspace.edits if edit.role == "scratch"))
    written = ", ".join(f"`{shorten(path)}`" for path in scratch[:3]) + (" and others" if len(scratch) > 3 else "")
    summary = f"No change to the project's source {'was submitted' if patch is not None else 'lasted'}"
    summary += f"; the agent wrote only {written}." if scratch and len(scratch) == len(workspace.roles) else "."
    words = run.last_words
    claim = success_claim(words) if words else None
    citations = [tried[-1].cite("The run ends with the project's source unchanged.")]
    if words and claim is not None:
        citations.insert(0, cite(words, "The agent reports success with the source unchanged.", around=claim))
    cut_off = run.trace.stopped_by in ("limit", "error")
    # Without a patch, the task may never have called for a change; with one, its new files may be the work itself.
    may_be_the_work = any(not is_throwaway(path) for path in patch or ())
    certainty = 0.9 if cut_off else 0.0 if patch is None else 0.6 if may_be_the_work else 0.85
    yield Signal(
        kind="no_source_change",
        turn=citations[0].turn,
        thread=citations[0].thread,
        summary=summary,
        weight=0.5 if certainty else 0.2,
        citations=citations,
        harm="unmet_request" if certainty else None,
        certainty=certainty,
        facts={"scratch": written, "claimed": int(claim is not None), "step": citations[0].claim},
    )
