"""Accounts in which the agent got stuck: in a loop, on a name that it guessed, or on an error."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general.accounts import Diagnosis, Findings, account, loop_type
from tracedig.signals.general.loops import FEWEST_STALE, LONG_LOOP
from tracedig.signals.signal import Signal

# Once the agent has changed the source or taken up the wrong problem, that matters more than any flailing.
AFTER_COMMITMENT = 0.3
# In a conversation, what was said before a call usually matters more than the call.
IN_CONVERSATION = 0.5
# Each later loop is less likely to be the first failure than the one before it.
LATER_LOOP = 0.6

BREAK_OUT = "Stop the run, or force a new plan, when the same call has given the same answer three times."
LOOP_CAUSES = {
    "rejected_edit": (
        "kept repeating an edit that the editor rejected",
        "After a rejected edit, show the lines as they stand and require a different edit.",
    ),
    "same_edit": (
        "kept rewriting a file with the same text",
        "Tell the agent when an edit leaves the file as it was.",
    ),
    "empty_search": (
        "kept searching for something that was not there",
        "After two empty searches, show the project's layout and suggest a search by content.",
    ),
    "edit_and_rerun": (
        "cycled through the same edits and reruns without progress",
        "When a check gives the same result after three edits, have the agent reread the code and the error.",
    ),
    "failing_call": (
        "kept reissuing a command that failed the same way",
        "Refuse an exact repeat of a failed call, and answer with the correct usage.",
    ),
    "same_answer": (
        "kept repeating calls that told it nothing new",
        "Remind the agent of what it has already seen, and ask for its next distinct step.",
    ),
}
GUESSED_NAME = Diagnosis(
    "wrong_file_or_location",
    "kept relying on a guessed name that does not exist",
    ("Have the agent list or search for a name before it uses one that it has not seen.",),
)
RETRIED = Diagnosis("repeated_invalid_command_loop", LOOP_CAUSES["failing_call"][0], LOOP_CAUSES["failing_call"][1:])
UNREPAIRED = Diagnosis(
    "wrong_tool_arguments",
    "moved on from a failed call that it never got to work",
    ("Require the agent to resolve or report a failed call before it goes on.",),
)
BLOCKED = Diagnosis(
    "environment_blocker",
    "was blocked by a network, permission or resource error",
    ("Check the run's network access, permissions and quotas, and retry transient errors in the tool.",),
    "environment",
)
OUTAGES = (
    "connection refused",
    "connection reset",
    "could not resolve host",
    "name resolution",
    "network is unreachable",
    "no space left",
    "out of memory",
    "rate limit",
    "service unavailable",
    "internal server error",
    "bad gateway",
    "read-only file system",
)


def explain(findings: Findings, *, conversation: bool) -> Iterator[Hypothesis]:
    commitment = findings.first("surviving_edit", "off_task_reproduction")
    share = AFTER_COMMITMENT if commitment else IN_CONVERSATION if conversation else 1.0
    guesses = list(_guessed_names(findings, share))
    yield from guesses
    yield from _loops(findings, commitment, share * (1 - max((guess.score for guess in guesses), default=0)))
    yield from _errors(findings, share * (LATER_LOOP if findings.final_loop() else 1))


def _loops(findings: Findings, commitment: Signal | None, share: float) -> Iterator[Hypothesis]:
    for loop in findings.all("loop"):
        manner = str(loop.facts["manner"])
        cause, remedy = LOOP_CAUSES[manner]
        diagnosis = Diagnosis(loop_type(loop), cause, (remedy, BREAK_OUT))
        if _is_outage(loop):
            diagnosis = BLOCKED._replace(interventions=(*BLOCKED.interventions, BREAK_OUT))
        long = int(loop.facts["calls"]) >= LONG_LOOP
        if loop.recovered_at is None:
            # A loop of dead ends has a sharp start. One of calls that work grows out of ordinary work.
            score = 0.7 if manner in ("failing_call", "empty_search") else 0.45
        elif commitment and commitment.turn > loop.turn:
            score = 0.05
        else:
            score = 0.35 if long else 0.15
        yield account(loop, findings, diagnosis, share * score, sequels=[findings.final_loop()])
        if long:
            share *= LATER_LOOP


def _guessed_names(findings: Findings, share: float) -> Iterator[Hypothesis]:
    loop = findings.final_loop()
    for guess in findings.all("unsourced_name"):
        if int(guess.facts["dead_ends"]) > 1:
            feeds_loop = loop is not None and guess.turn < loop.turn and str(guess.facts["name"]) in loop.summary
            yield account(guess, findings, GUESSED_NAME, share * (0.6 if feeds_loop else 0.15), sequels=[loop])


def _errors(findings: Findings, share: float) -> Iterator[Hypothesis]:
    lasting = [error for error in findings.all("error") if error.recovered_at is None]
    if outage := next(filter(_is_outage, lasting), None):
        yield account(outage, findings, BLOCKED, 0.4 * share)
    deeds = [error for error in lasting if not error.facts["probe"]]
    stubborn = next((error for error in deeds if int(error.facts["times"]) >= FEWEST_STALE), None)
    if stubborn:
        sequels = [findings.first("ignored_feedback"), findings.final_loop()]
        yield account(stubborn, findings, RETRIED, 0.4 * share, sequels=sequels)
    elif deeds:
        yield account(deeds[0], findings, UNREPAIRED, 0.12 * share, sequels=[findings.first("unsupported_claim")])


def _is_outage(signal: Signal) -> bool:
    answer = str(signal.facts["answer"]).lower()
    return any(words in answer for words in OUTAGES)
