"""An invented failure, and ways to have a scripted model investigate it."""

import tracedig
from tests.llm.scripted import ScriptedServer
from tests.model.investigator import Investigator, answer_pending, stage_of
from tests.runs import Script
from tracedig.errors import AwaitingAnswers

MISTAKE, ROOT = "The rounding must live in display.py", 4
investigator = Investigator(suspect=MISTAKE)


def wrong_file(note="def total(lines):\n    return round(sum(lines), 1)", **facts):
    return (
        Script("Totals must be rounded to two places.")
        .read("billing.py", note, said="I will read the billing code first.")
        .edit("display.py", "PLACES = 2", said=f"{MISTAKE}, so I will change it there.")
        .shell("pytest", "FAILED test_total: 10.3 != 10.25", code=1)
        .say("The totals are now rounded to two places.")
        .trace(**{"outcome": "failure"} | facts)
    )


def over_http(trace, script=investigator, **settings):
    """The investigation, and the requests that it made."""
    with ScriptedServer(script) as server:
        return tracedig.explain(trace, model="openai:scripted", base_url=server.url, **settings), server.requests


def through_relay(trace, folder, script=investigator, **settings):
    """The investigation, and the stages asked in each round."""
    rounds = []
    while True:
        try:
            return tracedig.explain(trace, model=f"relay:{folder}", **settings), rounds
        except AwaitingAnswers:
            rounds.append(answer_pending(folder, script))
            assert rounds[-1], "the investigation waits, but has asked nothing"


def altering(stage, change, *, stubborn=False, script=investigator):
    """A script whose answers at `stage` pass through `change`: the first attempt, or every one if `stubborn`."""

    def altered(request):
        answer = script(request)
        if stage_of(request) == stage and (stubborn or "was rejected" not in request.prompt):
            return change(answer) or answer
        return answer

    return altered
