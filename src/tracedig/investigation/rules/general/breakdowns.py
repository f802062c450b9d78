"""Accounts in which the run broke down or was closed too soon."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general.accounts import Diagnosis, Findings, account

# For each kind of signal that was never put right: its diagnosis, and the chance that it is the root.
BREAKDOWNS: dict[str, tuple[Diagnosis, float]] = {
    "unparsable_reply": (
        Diagnosis(
            "repeated_invalid_command_loop",
            "kept replying in a form that the harness could not parse",
            ("Put an example of a valid reply in the error message, or switch to native tool calls.",),
        ),
        0.8,
    ),
    "api_error": (
        Diagnosis(
            "environment_blocker",
            "was stopped by an error from the model's api",
            ("Retry API errors with backoff, and rerun this task.",),
            "environment",
        ),
        0.8,
    ),
    "denied": (
        Diagnosis(
            "environment_blocker",
            "was refused permission for a call that it needed",
            ("Allow this call in advance, or tell the agent what to use instead.",),
            "environment",
        ),
        0.55,
    ),
    "call_never_ran": (
        Diagnosis(
            "wrong_tool_arguments",
            "wrote a call in a syntax that the harness does not run",
            ("Answer an unrecognised call with an error that shows the expected syntax.",),
        ),
        0.6,
    ),
    "interrupted": (
        Diagnosis(
            "environment_blocker",
            "was interrupted and never resumed",
            ("Find out why the run was interrupted, and rerun it.",),
            "user",
        ),
        0.3,
    ),
    "unsupported_claim": (
        Diagnosis(
            "misread_tool_output",
            "reported success straight after a failed call",
            ("Require the final message to quote the result that shows success.",),
        ),
        0.3,
    ),
}
# How a conversation ends is for the rules on conversations to judge.
ENDINGS: dict[str, tuple[Diagnosis, float]] = {
    "gave_up": (
        Diagnosis(
            "premature_escalation",
            "gave up before the task was done",
            ("Have the agent list what it has not yet tried before it may stop.",),
        ),
        0.2,
    ),
    "forced_stop": (
        Diagnosis(
            "environment_blocker",
            "was stopped by a limit or a crash before it had finished",
            ("If the run was still making progress, raise its step, cost or context limit and rerun it.",),
            "environment",
        ),
        0.1,
    ),
    "escalation": (
        Diagnosis(
            "premature_escalation",
            "handed the task to a person instead of finishing it",
            ("Say in the prompt when the agent may turn to a person, and what to try first.",),
        ),
        0.2,
    ),
}
COMPACTED = Diagnosis(
    "context_loss",
    "redid earlier work after its history was summarised",
    ("Keep the findings so far, and the files already changed, in the summary that replaces the history.",),
)


def explain(findings: Findings, *, conversation: bool) -> Iterator[Hypothesis]:
    for kind, (diagnosis, score) in (BREAKDOWNS if conversation else BREAKDOWNS | ENDINGS).items():
        if root := next((signal for signal in findings.all(kind) if signal.recovered_at is None), None):
            yield account(root, findings, diagnosis, score if root.thread is None else score / 4)
    for lapse in findings.all("lost_context"):
        if lapse.facts["after"] == "compaction":
            yield account(lapse, findings, COMPACTED, 0.25, sequels=[findings.final_loop()])
