"""Code that the team ran: taken over from its brief, or failing."""

from collections.abc import Iterator

from tracedig.signals.run import Run, Step
from tracedig.signals.signal import Signal, cite_line, line_at, shorten
from tracedig.signals.teams.team import WINDOW, blame, in_doubt, speaker_of, team_of
from tracedig.trace import Event


def find(run: Run) -> Iterator[Signal]:
    team = run.view(team_of)
    if team is None:
        return
    if team.executions and team.executions[0].turn == team.brief_turn:
        yield _inherited(team.executions[0].call)
    failures = [step for step in team.executions if step.failed]
    if failures and failures[0].result:
        first = failures[0]
        repair = None if team.executions[-1].failed else _next_success(team.executions, failures[-1])
        signal = _failed(first, failures[0].result, len(failures), repair)
        yield in_doubt(signal) if team.passages[-1].event is failures[-1].result else signal


def _inherited(call: Event) -> Signal:
    code = cite_line(call, "The brief holds ready-made code.", "mistake")
    summary = f"{speaker_of(call)}'s opening brief held ready-made code, which was run before anyone had reviewed it."
    return blame("code_inherited", call, summary, 0.4, code)


def _next_success(executions: list[Step], failure: Step) -> int | None:
    return next((step.turn for step in executions if step.index > failure.index), None)


def _failed(step: Step, result: Event, failures: int, repaired_at: int | None) -> Signal:
    author, complaint = speaker_of(step.call), complaint_of(result)
    summary = f'{author} wrote code that failed with "{shorten(complaint)}"'
    if repaired_at:
        summary += f"; the team's code ran without error from turn {repaired_at}."
    elif failures > 1:
        summary += f"; {failures} runs failed in all, the last one among them."
    else:
        summary += ", and no code was run after it."
    written = cite_line(step.call, f"{author} writes the code.", "mistake")
    error = cite_line(result, f'It fails with "{shorten(complaint)}".', around=complaint)
    signal = blame("code_failed", step.call, summary, 0.2 if repaired_at else 0.5, written, error)
    signal.recovered_at = repaired_at
    return signal


def complaint_of(result: Event) -> str:
    text = result.text[:WINDOW].rstrip()
    at = max(text.rfind("Error:"), text.rfind("Exception:"))
    return line_at(text, at if at >= 0 else text.rfind("\n") + 1)
