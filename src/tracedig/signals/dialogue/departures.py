"""Departures from the reference or from passing runs, each with the turns where it may have begun."""

from collections.abc import Iterable, Iterator

from tracedig.signals.dialogue.comparison import Comparison, Difference, compare
from tracedig.signals.dialogue.conversation import Conversation, cite_call, on, tool_of
from tracedig.signals.dialogue.extras import trace_extra_action
from tracedig.signals.dialogue.language import listed
from tracedig.signals.dialogue.omissions import trace_omission
from tracedig.signals.dialogue.origins import trace_values
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal
from tracedig.trace import Action

# Another run can pass by a different route, so it proves less than the reference does.
CERTAINTY = {"the reference": 0.8, "a passing run": 0.6}
# A grader may list a hand-over without scoring it, and let pass whatever is tried while the user troubleshoots.
OFTEN_TOLERATED = 0.3


def find(talk: Conversation) -> Iterator[Signal]:
    comparison = compare(talk)
    if comparison is None:
        return
    standard = comparison.standard
    traced: list[tuple[Signal, Iterable[Signal]]] = []
    for step, differences in comparison.altered:
        traced.append((_wrong_argument(talk, step, differences, standard), trace_values(talk, step, differences)))
    for step in comparison.extra:
        traced.append((_extra_action(talk, step, comparison), trace_extra_action(talk, step)))
    for action in comparison.omitted:
        traced.append((_omitted_action(talk, action, standard), trace_omission(talk, action)))
    for number, (departure, origins) in enumerate(traced):
        departure.certainty = departure.certainty or CERTAINTY[standard]
        departure.facts["departure"] = number
        yield departure
        for origin in origins:
            origin.facts = departure.facts | origin.facts
            yield origin


def _wrong_argument(talk: Conversation, step: Step, differences: list[Difference], standard: str) -> Signal:
    record = talk.record_of(step.call.arguments)
    first = differences[0]
    details = "; ".join(_describe(difference, standard) for difference in differences)
    summary = f"The {tool_of(step)} call at turn {step.turn} {details}."
    return Signal(
        kind="wrong_argument",
        turn=step.turn,
        summary=summary,
        weight=0.8,
        harm="wrong_state_change",
        citations=[cite_call(step, summary, "effect", next(iter(first.got), first.argument))],
        facts={"tool": tool_of(step), "record": record, "argument": first.argument},
    )


def _describe(difference: Difference, standard: str) -> str:
    name, got, wanted = difference.argument, listed(difference.got), listed(difference.wanted)
    if got and wanted:
        return f"has {name} {got} where {standard} has {wanted}"
    if got:
        return f"includes {got} in {name}, which {standard} does not"
    return f"leaves {wanted} out of {name}, which {standard} includes"


def _extra_action(talk: Conversation, step: Step, comparison: Comparison) -> Signal:
    tool, record = tool_of(step), talk.record_of(step.call.arguments)
    due = next((a.tool for a in comparison.omitted if record and talk.record_of(a.arguments) == record), "")
    summary = f"The {tool} call{on(record)} at turn {step.turn} is not in {comparison.standard}"
    summary += f", which has {due} instead." if due else "."
    return Signal(
        kind="extra_action",
        turn=step.turn,
        summary=summary,
        weight=0.8,
        harm="wrong_state_change",
        certainty=OFTEN_TOLERATED if talk.user_acts else 0.0,
        citations=[cite_call(step, summary, "effect")],
        facts={"tool": tool, "record": record, "instead_of": due},
    )


def _omitted_action(talk: Conversation, action: Action, standard: str) -> Signal:
    record = talk.record_of(action.arguments)
    end = talk.last("agent") or talk.messages[-1]
    caller = "has the user call" if action.by == "user" else "calls"
    return Signal(
        kind="omitted_action",
        turn=end.turn,
        summary=f"{standard.capitalize()} {caller} {action.tool}{on(record)}, which this run never did with success.",
        weight=0.6,
        harm="unmet_request",
        certainty=OFTEN_TOLERATED if action.kind == "escalate" else 0.0,
        citations=[end.opening().cite(f"The conversation ends with {action.tool} not done.", "background")],
        facts={"tool": action.tool, "record": record, "hand_over": int(action.kind == "escalate")},
    )
