"""Scripts written to show the problem: ones that cannot, and ones that took over the run."""

import re
import sys
from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.coding.scripts import stands_alone
from tracedig.signals.coding.task import cite_report, reported_error
from tracedig.signals.coding.workspace import Edit, Workspace
from tracedig.signals.general.attempts import Attempt, attempts
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal

SCRIPT_LENGTH = 8_000
FEWEST_REWRITES = 4

_IMPORT = re.compile(r"^[ \t]{0,16}(?:from ([\w.]{1,200}) import ([\w, ]{1,200})|import ([\w.]{1,200}))", re.MULTILINE)
_CREDITS_TASK = re.compile(r"\b(?:from|in) the (?:issue|task|report|bug report|description)", re.IGNORECASE)


def find(run: Run) -> Iterator[Signal]:
    workspace = run.view(Workspace)
    scripts = [edit for edit in workspace.edits if edit.role == "scratch" and (edit.attempt.step.call.change or "")]
    ran: dict[str, list[Attempt]] = {}
    for check in workspace.checks:
        for path in workspace.paths(check):
            ran.setdefault(path, []).append(check)
    first = next((edit for edit in scripts if edit.path in ran), None)
    if first is None:
        return
    versions = [edit for edit in scripts if edit.path == first.path]
    runs = [check for check in ran[first.path] if check.step.index >= first.index]
    if not runs:
        return
    yield from _detached(versions, runs) or _off_task(run, first, runs[0])
    until = workspace.fixes[0].index if workspace.fixes else len(run.steps)
    drafts = [edit for edit in scripts if first.index <= edit.index < until]
    checks = [check for check in workspace.checks if first.index <= check.step.index < until]
    if len(drafts) > FEWEST_REWRITES and checks:
        yield from _worked_around(run, drafts, checks)
        yield _reworked(*_since_it_last_ran(drafts, checks))


def _code(edit: Edit) -> str:
    return (edit.attempt.step.call.change or "")[:SCRIPT_LENGTH]


def _detached(versions: list[Edit], runs: list[Attempt]) -> list[Signal]:
    commands = [run.step.call.command for run in runs if run.step.call.command]
    if not stands_alone(versions[0].path, list(map(_code, versions)), commands):
        return []
    script, first_run = versions[0], runs[0]
    return [
        Signal(
            kind="detached_reproduction",
            turn=script.turn,
            thread=script.attempt.step.thread,
            summary=f"The script `{script.path}` never imports or starts the project, "
            "so it cannot show the problem or a fix.",
            weight=0.6,
            citations=[
                script.attempt.cite(f"The agent writes `{script.path}` without using the project.", "mistake"),
                *first_run.cite_answer(f"Running it gives {first_run.answer}, which says nothing of the project."),
                *(rerun.cite("The agent still relies on it.") for rerun in runs[1:3]),
            ],
        )
    ]


def _off_task(run: Run, script: Edit, first_run: Attempt) -> list[Signal]:
    """The agent says that the code is the task's, but nothing that it imports has come up before."""
    step = script.attempt.step
    if not script.path.endswith(".py") or not step.said or not _CREDITS_TASK.search(step.said.text, 0, SCRIPT_LENGTH):
        return []
    names = [
        name.split()[0]
        for origin, imported, plain in _IMPORT.findall(_code(script))
        if (origin or plain).partition(".")[0] not in sys.stdlib_module_names
        for name in (imported or plain).split(",")
        if name.strip()
    ][:10]
    shown = [e for e in run.trace.events if e.role != "agent" and e.thread == step.thread and e.turn < step.turn]
    if not names or any(name in event.text for name in names for event in shown):
        return []
    return [
        Signal(
            kind="off_task_reproduction",
            turn=script.turn,
            thread=step.thread,
            summary=f"The agent wrote `{script.path}` around `{names[0]}` and credited it to the task, "
            "which never mentions that name.",
            weight=0.7,
            citations=[
                script.attempt.cite(f"The agent builds its example on `{names[0]}`.", "mistake", around=names[0]),
                *first_run.cite_answer(f"Running it gives {first_run.answer}."),
                *_follow_ups(run, first_run),
            ],
            facts={"name": names[0]},
        )
    ]


def _follow_ups(run: Run, first_run: Attempt) -> list[Citation]:
    later = (a for a in run.view(attempts) if a.step.index > first_run.step.index and a.step.kind == "search")
    dead_end = next((attempt for attempt in later if attempt.fruitless), None)
    return [dead_end.cite(f"Following it up, {dead_end.name} finds nothing.")] if dead_end else []


def _worked_around(run: Run, drafts: list[Edit], checks: list[Attempt]) -> Iterator[Signal]:
    """A check showed the very error that the task reports, and the agent set about its own files next."""
    for check in checks:
        if error := reported_error(run, check.complaint):
            edits = (edit for edit in run.view(Workspace).edits if edit.index > check.step.index)
            edit = next(edits, None)
            if edit and edit.role == "scratch" and sum(d.index >= edit.index for d in drafts) >= FEWEST_REWRITES:
                claim = f"The agent turns to `{edit.file}` instead of the project."
                yield Signal(
                    kind="worked_around_reproduction",
                    turn=edit.turn,
                    thread=edit.attempt.step.thread,
                    summary=f"Once {check.name} had shown the error that the task reports, {check.answer}, the agent "
                    f"worked on its own file `{edit.file}` instead of the code that raises it.",
                    weight=0.6,
                    citations=[
                        *check.cite_answer(f"{check.name} reproduces the reported error.", "violated"),
                        edit.attempt.cite_reason(claim) or edit.attempt.cite(claim, "mistake"),
                        *cite_report(run, error),
                    ],
                )
            return


def _since_it_last_ran(drafts: list[Edit], checks: list[Attempt]) -> tuple[list[Edit], list[Attempt]]:
    """Drafts that ran were no mistake. The trouble starts with the one after which nothing did."""
    ran = max((check.step.index for check in checks if not check.step.failed), default=-1)
    broken, failures = [d for d in drafts if d.index > ran], [check for check in checks if check.step.index > ran]
    failures = [check for check in failures if broken and check.step.index >= broken[0].index]
    return (broken, failures) if min(len(broken), len(failures)) > FEWEST_REWRITES else (drafts, checks)


def _reworked(drafts: list[Edit], checks: list[Attempt]) -> Signal:
    script, rewrites = drafts[0], len(drafts) - 1
    failures = sum(check.step.failed for check in checks)
    return Signal(
        kind="reworked_reproduction",
        turn=script.turn,
        last_turn=max(checks[-1].step.turn, drafts[-1].turn),
        thread=script.attempt.step.thread,
        summary=f"The agent wrote `{script.path}`, got {checks[0].answer}, and made {rewrites} more edits to its own "
        f"scratch files; {failures} of {len(checks)} runs failed.",
        weight=0.5,
        citations=[
            script.attempt.cite(f"The agent writes `{script.path}`.", "mistake"),
            *checks[0].cite_answer(f"The first run gives {checks[0].answer}."),
            drafts[1].attempt.cite(f"The agent works on `{drafts[1].path}` rather than the project."),
            *checks[-1].cite_answer(f"After {rewrites} such edits the answer is {checks[-1].answer}."),
        ],
        facts={"rewrites": rewrites, "never_ran": int(failures == len(checks))},
    )
