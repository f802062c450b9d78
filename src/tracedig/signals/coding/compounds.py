"""One shell call often writes a file and then runs something, and its status is that of the run."""

import shlex

from msgspec.structs import replace

from tracedig.formats.shell import command_effect
from tracedig.formats.shell_syntax import steps_of
from tracedig.signals.general.attempts import Attempt

MOST_STEPS = 5


def run_after_edit(attempt: Attempt) -> Attempt | None:
    """The test or script that ends a call which edits, as an attempt of its own."""
    step = attempt.step
    command = step.call.command
    # A command that begins with its own tool's name is an editor's, and its body is code that is costly to parse.
    if step.kind != "edit" or not command or command.startswith(f"{step.call.tool} "):
        return None
    if command_effect(command).kind != "edit":
        return None
    for part in reversed(steps_of(command)[-MOST_STEPS:]):
        action = shlex.join(part.words)
        effect = command_effect(action)
        if effect.kind == "test" or (effect.kind == "run" and effect.paths):
            ran = replace(step, kind=effect.kind, call=replace(step.call, paths=effect.paths))
            return replace(attempt, step=ran, action=action, program=part.words[0])
        if part.writes or (effect.kind == "edit" and effect.change is not None):
            break
    return None
