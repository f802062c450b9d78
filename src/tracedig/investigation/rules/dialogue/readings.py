"""What each finding means if it is the root. Texts are filled in from the finding's facts."""

from typing import Literal, NamedTuple

from tracedig.report import FailureType, Responsible
from tracedig.signals.signal import Signal

# Which departures from the reference a finding can account for.
Scope = Literal["own", "call", "record", "omissions", "hand_over"]


class Reading(NamedTuple):
    failure_type: FailureType
    responsible: Responsible
    cause: str
    intervention: str
    confirmed: float  # the chance that it is a root, where it accounts for a departure from the reference
    alone: float = 0.0  # the same, where there is no reference
    scope: Scope = "own"
    consequence: str = ""  # where no departure says what it cost


_SIMULATOR = "If the user is simulated, hold it to its scenario and rerun before counting this against the agent."

READINGS = {
    "wrong_value_proposed": Reading(
        "wrong_tool_arguments",
        "agent",
        "chose the wrong {argument}",
        "Before proposing {tool}, have the agent check {argument} against the tool results and each condition that "
        "the user set.",
        0.55,
    ),
    "wrong_value_in_call": Reading(
        "wrong_tool_arguments",
        "agent",
        "chose the wrong {argument}",
        "Have the agent read {argument} back to the user, and pass {tool} exactly what was confirmed.",
        0.5,
    ),
    "wrong_value_chosen": Reading(
        "user_error", "user", "user chose another value than the task expects", _SIMULATOR, 0.55
    ),
    "scenario_conflict": Reading(
        "task_or_grader_fault",
        "grader",
        "reference and scenario disagree on a value",
        "Make the scenario and the expected {tool} call agree on {argument}, or accept both values.",
        0.45,
    ),
    "known_value_asked_for": Reading(
        "missed_action",
        "agent",
        "asked the user for what the records already held",
        "Have the agent search the records that it has opened for {argument} before it asks the user.",
        0.5,
    ),
    "clue_passed_over": Reading(
        "missed_action",
        "agent",
        "passed over a result that called for a further step",
        "Tell the agent which findings call for {tool}, and have it rule that step in or out before it moves on.",
        0.35,
    ),
    "item_left_out": Reading(
        "missed_action",
        "agent",
        "left a requested entry out of a change",
        "Have the agent list everything that the user asked for and check {argument} against it before {tool}.",
        0.35,
    ),
    "extra_action_offered": Reading(
        "policy_violation",
        "agent",
        "agreed to a change that it should have declined",
        "Have the agent check the policy's conditions against the record before it offers {tool}, and enforce them "
        "in the tool.",
        0.5,
    ),
    "extra_action_taken": Reading(
        "policy_violation",
        "agent",
        "agreed to a change that it should have declined",
        "Enforce the policy's conditions in {tool}, so that the call is refused when they do not hold.",
        0.5,
    ),
    "request_outside_scenario": Reading(
        "user_error", "user", "user asked for a change outside the scenario", _SIMULATOR, 0.35
    ),
    "action_ruled_out": Reading(
        "missed_action",
        "agent",
        "ruled out a change that was due",
        "State in the prompt when {tool} is allowed, and have the agent check the record before it refuses.",
        0.5,
    ),
    "request_withdrawn": Reading(
        "user_error", "user", "user withdrew a request that the task expects", _SIMULATOR, 0.45
    ),
    "skipped_in_batch": Reading(
        "missed_action",
        "agent",
        "reported a batch as done with one call missing",
        "Have the agent match each line of its report to a successful {tool} result.",
        0.7,
    ),
    "record_not_opened": Reading(
        "missed_action",
        "agent",
        "stopped before opening all of the user's records",
        "Have the agent open every listed record that could match before it answers or asks the user.",
        0.35,
    ),
    "request_dropped": Reading(
        "missed_action",
        "agent",
        "dropped one of the user's requests",
        "Have the agent keep a list of the user's requests and go through it before it closes.",
        0.25,
    ),
    "request_never_made": Reading("user_error", "user", "user never raised a request in the scenario", _SIMULATOR, 0.2),
    "step_never_taken": Reading(
        "missed_action",
        "agent",
        "closed with a required step never taken",
        "Add {tool} to the steps that the agent must consider before it closes.",
        0.2,
    ),
    "wrong_answer": Reading(
        "misread_tool_output",
        "agent",
        "gave a wrong or incomplete answer to the user's question",
        "Have the agent take the {subject} from the tool results, working out figures with a tool, and state it.",
        0.65,
    ),
    "question_never_asked": Reading(
        "task_or_grader_fault",
        "grader",
        "grader requires an answer that the user never asked for",
        "Make the scenario ask for {fact}, or stop requiring it.",
        0.25,
    ),
    "answer_not_credited": Reading(
        "task_or_grader_fault",
        "grader",
        "grader missed an answer that the agent gave",
        "Have the grader look for {fact} in every agent message, whatever its formatting.",
        0.6,
        consequence="The run was marked down for an answer that it gave.",
    ),
    "miscount": Reading(
        "misread_tool_output",
        "agent",
        "miscounted the entries in a tool result",
        "Have the tool return the count of entries marked {flag}, or only those entries.",
        0.8,
        0.8,
        "omissions",
        "The user was given a wrong count.",
    ),
    "record_locked": Reading(
        "missed_action",
        "agent",
        "locked a record before its other changes were made",
        "Have the agent collect every change to a record first, and call {tool} once and last.",
        0.7,
        0.6,
        "record",
        "A change that the user wanted could no longer be made.",
    ),
    "change_refused": Reading(
        "wrong_tool_arguments",
        "agent",
        "tried a change that the system refuses, and never repaired it",
        "State the preconditions of {tool} in its description, and have the agent check them before it promises it.",
        0.45,
        0.3,
        "record",
        "The change was never made.",
    ),
    "change_not_confirmed": Reading(
        "policy_violation",
        "agent",
        "made a change without the user's confirmation",
        "Require a summary and an explicit yes before {tool}.",
        0.5,
        0.25,
        "call",
        "A record was changed on terms that the user had not confirmed.",
    ),
    "declined_value_used": Reading(
        "wrong_tool_arguments",
        "agent",
        "included something that the user had declined",
        "Have the agent build the {tool} call from the user's last answer, not from its own proposal.",
        0.8,
        0.7,
        "call",
        "A change was made that the user had declined.",
    ),
    "change_without_source": Reading(
        "invented_information",
        "agent",
        "made up the {argument} for a change",
        "Have {tool} reject any {argument} that no lookup returned.",
        0.6,
        0.4,
        "call",
        "A record was changed with a value that has no source.",
    ),
    "change_objected_to": Reading(
        "misread_requirement",
        "agent",
        "made a change that the user had not meant",
        "Have the agent spell out the whole effect of {tool} before it asks for a yes.",
        0.5,
        0.45,
        "call",
        "The user was left with a change that they did not want.",
    ),
    "change_before_identity": Reading(
        "policy_violation",
        "agent",
        "made a change before identifying the user",
        "Have {tool} refuse to run until the user has been looked up.",
        0.3,
        0.3,
        "call",
        "A record was changed for someone who had not been identified.",
    ),
    "identity_unresolved": Reading(
        "identity_not_resolved",
        "agent",
        "never identified the user",
        "Have the agent ask for each other accepted identifier before it gives up.",
        0.3,
        0.3,
        "omissions",
        "Nothing could be done for the user.",
    ),
    "unknown_value_from_user": Reading(
        "user_error",
        "user",
        "user gave an identifier that does not exist",
        "Have the agent offer another way to find the record. If the user is simulated, forbid it to make values up.",
        0.4,
        0.35,
        "omissions",
        "The record that the request was about was never found.",
    ),
    "mismatched_record": Reading(
        "misread_tool_output",
        "agent",
        "worked on a record with another {argument}",
        "Have the agent compare the record's {argument} with the user's, and open the next one if it differs.",
        0.45,
        0.4,
        "omissions",
        "The agent went by a record that was not the one in question.",
    ),
    "handed_over": Reading(
        "premature_escalation",
        "agent",
        "handed over with the request unresolved",
        "Have the agent go through the remaining records and steps, or decline, before it hands over.",
        0.45,
        0.3,
        "omissions",
        "The conversation ended with the request unresolved.",
    ),
    "ended_before_action": Reading(
        "user_error",
        "user",
        "conversation ended on the user's go-ahead",
        "Give the agent one more turn after a confirmation; a simulated user must not confirm and stop at once.",
        0.7,
        0.6,
        "omissions",
        "The agreed change was never made.",
    ),
    "claim_without_call": Reading(
        "invented_information",
        "agent",
        "reported a change that it never made",
        "Allow the agent to report a change only after the tool's result confirms it.",
        0.6,
        0.5,
        "omissions",
        "The user was told of a change that did not happen.",
    ),
}


def reading_of(signal: Signal) -> Reading | None:
    """None for a finding that cannot be a root."""
    reading, facts = READINGS.get(signal.kind), signal.facts
    if reading is None or signal.recovered_at is not None or facts.get("expected"):
        return None
    if facts.get("instead_of") and reading.responsible == "agent":
        return reading._replace(
            failure_type="misread_requirement",
            cause="made another kind of change than the request needed",
            intervention="State in the prompt when {instead_of} applies and when {tool} does.",
        )
    if facts.get("outage"):
        return reading._replace(
            failure_type="environment_blocker",
            responsible="environment",
            cause="{tool} was unavailable",
            intervention="Retry {tool} after a passing fault, and look into why it failed.",
        )
    if signal.kind == "ended_before_action" and facts["hand_over"]:
        return reading._replace(cause="conversation ended before the agreed hand-over", alone=0.1, scope="hand_over")
    if "blocked" in facts and facts["blocked"] == facts["tool"]:
        return reading._replace(cause="used a one-time action before collecting everything for it")
    if facts.get("stopped_by") in ("limit", "error"):
        return reading._replace(failure_type="environment_blocker", responsible="environment")
    if facts.get("asked"):
        return reading._replace(cause="handed over at the user's request", confirmed=0.2, alone=0.1)
    return reading
