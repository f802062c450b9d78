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
    if step.kind != "edit" or not step.call.command or command_effect(step.call.command).kind != "edit":
        return None
    for part in reversed(steps_of(step.call.command)[-MOST_STEPS:]):
        action = shlex.join(part.words)
        effect = command_effect(action)
        if effect.kind == "test" or (effect.kind == "run" and effect.paths):
            ran = replace(step, kind=effect.kind, call=replace(step.call, paths=effect.paths))
            return replace(attempt, step=ran, action=action, program=part.words[0])
        if part.writes or (effect.kind == "edit" and effect.change is not None):
            break
    return None
