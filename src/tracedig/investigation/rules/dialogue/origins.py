"""Readings of the turns to which a departure from the reference is traced."""

from tracedig.investigation.rules.dialogue.reading import HOLD_TO_SCENARIO, Reading

ORIGINS = {
    "wrong_value_proposed": Reading(
        "wrong_tool_arguments",
        "agent",
        "chose the wrong {argument}",
        "The agent proposes {argument} {value}.",
        "Before proposing {tool}, have the agent check {argument} against the tool results and each condition that "
        "the user set.",
        0.55,
    ),
    "wrong_value_in_call": Reading(
        "wrong_tool_arguments",
        "agent",
        "chose the wrong {argument}",
        "The agent passes {argument} {value} to {tool}.",
        "Have the agent read {argument} back to the user, and pass {tool} exactly what was confirmed.",
        0.5,
    ),
    "wrong_value_chosen": Reading(
        "user_error",
        "user",
        "user chose another value than the task expects",
        "The user chooses {argument} {value}.",
        HOLD_TO_SCENARIO,
        0.55,
    ),
    "scenario_conflict": Reading(
        "task_or_grader_fault",
        "grader",
        "reference and scenario disagree on a value",
        "The user chooses {argument} {value}, as the scenario says.",
        "Make the scenario and the expected {tool} call agree on {argument}, or accept both values.",
        0.45,
    ),
    "known_value_asked_for": Reading(
        "missed_action",
        "agent",
        "asked the user for what it could have looked up",
        "The agent asks the user instead of using it.",
        "Have the agent search the records that it has opened for {argument} before it asks the user.",
        0.5,
    ),
    "clue_passed_over": Reading(
        "missed_action",
        "agent",
        "passed over a result that called for a further step",
        "The agent goes on to other things.",
        "Tell the agent which findings call for {tool}, and have it rule that step in or out before it moves on.",
        0.35,
    ),
    "item_left_out": Reading(
        "missed_action",
        "agent",
        "left a requested entry out of a change",
        "The agent leaves {value} out.",
        "Have the agent list everything that the user asked for and check {argument} against it before {tool}.",
        0.35,
    ),
    "extra_action_offered": Reading(
        "policy_violation",
        "agent",
        "agreed to a change that it should have declined",
        "The agent agrees to {tool}.",
        "Have the agent check the policy's conditions against the record before it offers {tool}, and enforce them "
        "in the tool.",
        0.5,
    ),
    "extra_action_taken": Reading(
        "policy_violation",
        "agent",
        "agreed to a change that it should have declined",
        "The agent calls {tool}.",
        "Enforce the policy's conditions in {tool}, so that the call is refused when they do not hold.",
        0.5,
    ),
    "request_outside_scenario": Reading(
        "user_error",
        "user",
        "user asked for a change outside the scenario",
        "The user asks for a change that the scenario does not name.",
        HOLD_TO_SCENARIO,
        0.35,
    ),
    "action_ruled_out": Reading(
        "missed_action",
        "agent",
        "ruled out a change that was due",
        "The agent says that it cannot be done.",
        "State in the prompt when {tool} is allowed, and have the agent check the record before it refuses.",
        0.5,
    ),
    "request_withdrawn": Reading(
        "user_error",
        "user",
        "user withdrew a request that the task expects",
        "The user backs out.",
        HOLD_TO_SCENARIO,
        0.45,
    ),
    "skipped_in_batch": Reading(
        "missed_action",
        "agent",
        "reported a change that it never made",
        "The agent reports work for which it made no call.",
        "Have the agent match each line of its report to a successful {tool} result.",
        0.7,
    ),
    "record_not_opened": Reading(
        "missed_action",
        "agent",
        "stopped before opening all of the user's records",
        "The agent answers without opening that record.",
        "Have the agent open every listed record that could match before it answers or asks the user.",
        0.35,
    ),
    "request_dropped": Reading(
        "missed_action",
        "agent",
        "dropped one of the user's requests",
        "The agent replies, but does not act on it.",
        "Have the agent keep a list of the user's requests and go through it before it closes.",
        0.25,
    ),
    "request_never_made": Reading(
        "user_error",
        "user",
        "user never raised a request in the scenario",
        "The user leaves without asking for {tool}.",
        HOLD_TO_SCENARIO,
        0.2,
    ),
    "step_never_taken": Reading(
        "missed_action",
        "agent",
        "closed with a required step never taken",
        "The agent stops short of {tool}.",
        "Add {tool} to the steps that the agent must consider before it closes.",
        0.2,
    ),
    "wrong_answer": Reading(
        "misread_tool_output",
        "agent",
        "gave a wrong or incomplete answer to the user's question",
        "The agent's reply lacks {fact}.",
        "Have the agent take the {subject} from the tool results, working out figures with a tool, and state it.",
        0.65,
    ),
    "question_never_asked": Reading(
        "task_or_grader_fault",
        "grader",
        "grader requires an answer that the user never asked for",
        "The agent leaves out {fact}, which nobody has asked for.",
        "Make the scenario ask for {fact}, or stop requiring it.",
        0.25,
    ),
    "answer_not_credited": Reading(
        "task_or_grader_fault",
        "grader",
        "grader missed an answer that the agent gave",
        "The agent says {fact}, and the grader misses it.",
        "Have the grader look for {fact} in every agent message, whatever its formatting.",
        0.6,
        consequence="The run was marked down for an answer that it gave.",
    ),
}


def _variant(kind: str, link: str, confirmed: float) -> Reading:
    return ORIGINS[kind]._replace(link=link, confirmed=confirmed)


ORIGINS |= {
    "refused_on_another_record": _variant("record_not_opened", "The agent refuses, going by another record.", 0.5),
    "promise_not_kept": _variant("request_dropped", "The agent moves on without calling {tool}.", 0.5),
    "step_half_taken": _variant("clue_passed_over", "The agent takes the subject up, but not {tool}.", 0.5),
}
