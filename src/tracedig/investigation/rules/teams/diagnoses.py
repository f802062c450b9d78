"""What each finding about a team means, and how often it is the root where nothing earlier was."""

from typing import NamedTuple

from tracedig.investigation.rules.general.accounts import Diagnosis


class Reading(NamedTuple):
    chance: float
    diagnosis: Diagnosis


# Most findings are too rare for a chance of their own: ones fitted to each kind did no better on other runs.
DECISIVE = 0.7
SIGN = 0.3
GUESS = 0.2
COMMONPLACE = 0.1  # sound runs do this too, so it only adds to what else is known of a turn

_CITE_SOURCES = "Accept a fact only together with the tool result that it was read from."
_CHECK_APART = "Have the checker reach the answer by another route, with its own look-up or code."
_REPORT_MISSES = "Have the worker say whether it found what was asked for, and carry on by itself until it has."
_CHANGE_COURSE = "After one fruitless step, have the coordinator name another source or method."

READINGS: dict[str, Reading] = {
    "task_replaced": Reading(
        DECISIVE,
        Diagnosis(
            "context_loss",
            "briefed the team on something other than the user's task",
            ("Copy the user's request, word for word, into every brief and hand-over.",),
        ),
    ),
    "data_assumed": Reading(
        SIGN,
        Diagnosis(
            "invented_information",
            "assumed or simulated data instead of looking it up",
            ("Forbid stand-in data: when a source cannot be reached, try another or report that.", _CITE_SOURCES),
        ),
    ),
    "checked_by_hand": Reading(
        SIGN,
        Diagnosis(
            "missed_action",
            "turned to checking a source by hand instead of with a tool",
            ("Tell each member that it can open a page, file or video only through a tool.", _CITE_SOURCES),
        ),
    ),
    "premise_unsourced": Reading(
        SIGN, Diagnosis("invented_information", "built on a name or figure that no source had given", (_CITE_SOURCES,))
    ),
    "answer_unsourced": Reading(
        SIGN,
        Diagnosis(
            "invented_information",
            "gave the answer before anything was looked up or run",
            ("Require facts to be looked up, and calculations to be run, before an answer is given.", _CHECK_APART),
        ),
    ),
    "answer_inferred": Reading(
        SIGN,
        Diagnosis("misread_tool_output", "gave an answer that no earlier result states", (_CITE_SOURCES, _CHECK_APART)),
    ),
    "answer_computed": Reading(
        SIGN,
        Diagnosis(
            "wrong_fix",
            "took the output of its own script as the answer",
            ("Have the code print its inputs and intermediate values, and try it on a known case.", _CHECK_APART),
        ),
    ),
    "answer_inherited": Reading(
        SIGN,
        Diagnosis(
            "invented_information",
            "kept an answer that was handed over in the brief",
            ("Keep an earlier attempt's answer out of the brief, so that the team has to find its own.",),
        ),
    ),
    "answer_picked": Reading(
        SIGN,
        Diagnosis(
            "misread_tool_output",
            "picked the answer out of retrieved material",
            ("Test a candidate against each condition of the task before it is accepted.",),
        ),
    ),
    "answer_retrieved": Reading(
        COMMONPLACE,
        Diagnosis(
            "misread_tool_output",
            "picked the answer out of retrieved material",
            ("Confirm the answer in a second source, against each condition of the task.",),
        ),
    ),
    "answer_passed_over": Reading(
        SIGN,
        Diagnosis(
            "misread_tool_output",
            "passed over a result that held the expected answer",
            ("Have the reader list every candidate in a result before it chooses one or moves on.",),
        ),
    ),
    "code_inherited": Reading(
        SIGN,
        Diagnosis(
            "wrong_fix",
            "started from code that was handed over in the brief",
            ("Have the team review a previous attempt's code against the task before it is run again.",),
        ),
    ),
    "code_failed": Reading(
        COMMONPLACE,
        Diagnosis(
            "wrong_tool_arguments",
            "wrote code that failed and never got it to run",
            ("Tell the members which functions, packages and files exist, and that each script starts afresh.",),
        ),
    ),
    "page_off_topic": Reading(
        SIGN,
        Diagnosis(
            "wrong_file_or_location",
            "followed a link to a page about something else",
            ("Have the worker compare a new page with its order, and go back by itself if they differ.",),
        ),
    ),
    "page_blocked": Reading(
        COMMONPLACE,
        Diagnosis(
            "environment_blocker",
            "ran into a blocked, missing or empty page",
            ("Give the worker another way to the source, such as an API or an archived copy.",),
            "environment",
        ),
    ),
    "worker_failed": Reading(
        SIGN,
        Diagnosis(
            "missed_action",
            "a worker could not carry out its order",
            ("Tell the coordinator what each worker can and cannot do, and give it a fallback.",),
        ),
    ),
    "order_repeated": Reading(
        COMMONPLACE,
        Diagnosis(
            "missed_action", "a worker came back without what it was asked for", (_REPORT_MISSES, _CHANGE_COURSE)
        ),
    ),
    "search_abandoned": Reading(
        SIGN,
        Diagnosis(
            "premature_escalation",
            "gave up the search or left it to someone else",
            ("Have the team list the sources and tools that it has not tried before it may stop.",),
        ),
    ),
    "team_crashed": Reading(
        SIGN,
        Diagnosis(
            "environment_blocker",
            "was cut off by an unhandled error in the framework",
            ("Catch a member's error and retry or skip that step, so that it does not end the run.",),
            "environment",
        ),
    ),
}

# Guesses have no lasting mistake behind them, and so no cause.
_REVIEW_APPROACH = ("Have another member check the approach against the task before work starts.",)
FIRST_SOURCE = Reading(GUESS, Diagnosis("unexplained", None, (_REPORT_MISSES,)))
FIRST_ATTEMPT = Reading(GUESS, Diagnosis("unexplained", None, _REVIEW_APPROACH))
