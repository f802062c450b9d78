"""Departures from the reference or from passing runs, each with the turns where it may have begun."""

from collections.abc import Iterable, Iterator

from tracedig.signals.dialogue.comparison import Comparison, Difference, compare, differences_of
from tracedig.signals.dialogue.conversation import Conversation, cite_call, cite_result, on, tool_of
from tracedig.signals.dialogue.extras import trace_extra_action
from tracedig.signals.dialogue.language import as_values, closed
from tracedig.signals.dialogue.omissions import trace_omission
from tracedig.signals.dialogue.origins import trace_value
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
        traced += [(_wrong_argument(talk, step, d, standard), trace_value(talk, step, d)) for d in differences]
    for step in comparison.extra:
        traced.append((_extra_action(talk, step, comparison), trace_extra_action(talk, step)))
    for action in comparison.omitted:
        causes = [*trace_omission(talk, action), *_trace_refused_try(talk, action, standard)]
        traced.append((_omitted_action(talk, action, standard), causes))
    # Several expected calls can differ only in values that the summary does not show.
    numbers: dict[str, int] = {}
    told: set[tuple[int, str]] = set()
    for departure, origins in traced:
        number = numbers.setdefault(departure.summary, len(numbers))
        departure.certainty = departure.certainty or CERTAINTY[standard]
        departure.facts["departure"] = number
        for signal in (departure, *origins):
            if (number, signal.summary) not in told:
                told.add((number, signal.summary))
                signal.facts = departure.facts | signal.facts
                yield signal


def _trace_refused_try(talk: Conversation, action: Action, standard: str) -> Iterator[Signal]:
    """The action was tried with other values and refused, so the mistake may lie where the agent proposed them."""
    record = talk.record_of(action.arguments)
    tries = (step for step in talk.attempts if step.failed and step.call.tool == action.tool)
    tried = next((step for step in tries if talk.record_of(step.call.arguments) == record), None)
    if tried is None:
        return
    for difference in differences_of(talk, tried, action):
        for origin in trace_value(talk, tried, difference):
            if origin.kind == "wrong_value_proposed":
                origin.summary = f"{closed(origin.summary)} The call at turn {tried.turn}, which was refused, "
                origin.summary += f"{_describe(difference, standard)}."
                origin.citations += cite_result(tried, f"{action.tool} is refused.", "effect")
                yield origin


def _wrong_argument(talk: Conversation, step: Step, difference: Difference, standard: str) -> Signal:
    tool, name = tool_of(step), difference.argument
    fault = f"{_describe(difference, standard)}."
    values = f"with {name} {as_values(difference.got)}" if difference.got else f"without {as_values(difference.wanted)}"
    return Signal(
        kind="wrong_argument",
        turn=step.turn,
        summary=f"The {tool} call at turn {step.turn} {fault}",
        weight=0.8,
        harm="wrong_state_change",
        citations=[cite_call(step, f"{tool} is called {values}.", "effect", next(iter(difference.got), name))],
        facts={"tool": tool, "record": talk.record_of(step.call.arguments), "argument": name, "fault": fault},
    )


def _describe(difference: Difference, standard: str) -> str:
    name, got, wanted = difference.argument, as_values(difference.got), as_values(difference.wanted)
    if got and wanted:
        return f"has {name} {got} where {standard} has {wanted}"
    if got:
        return f"includes {got} in {name}, which {standard} does not"
    return f"leaves {wanted} out of {name}, which {standard} includes"


def _extra_action(talk: Conversation, step: Step, comparison: Comparison) -> Signal:
    tool, record = tool_of(step), talk.record_of(step.call.arguments)
    due = next((a.tool for a in comparison.omitted if record and talk.record_of(a.arguments) == record), "")
    fault = f"is not in {comparison.standard}" + (f", which has {due} instead." if due else ".")
    summary = f"The {tool} call{on(record)} at turn {step.turn} {fault}"
    return Signal(
        kind="extra_action",
        turn=step.turn,
        summary=summary,
        weight=0.8,
        harm="wrong_state_change",
        certainty=OFTEN_TOLERATED if talk.user_acts else 0.0,
        citations=[cite_call(step, f"{tool} is carried out{on(record)}.", "effect")],
        facts={"tool": tool, "record": record, "instead_of": due, "fault": fault},
    )


def _omitted_action(talk: Conversation, action: Action, standard: str) -> Signal:
    record = talk.record_of(action.arguments)
    end = talk.last("agent") or talk.messages[-1]
    caller = "has the user call" if action.by == "user" else "calls"
    return Signal(
        kind="omitted_action",
        turn=end.turn,
        summary=f"{standard.capitalize()} {caller} {action.tool}{on(record)}, which this run never carried out.",
        weight=0.6,
        harm="unmet_request",
        certainty=OFTEN_TOLERATED if action.kind == "escalate" else 0.0,
        citations=[end.opening().cite(f"The conversation ends with {action.tool} not done.", "background")],
        facts={"tool": action.tool, "record": record, "hand_over": int(action.kind == "escalate")},
    )
