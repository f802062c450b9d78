"""Sets the changes that a run made beside those of the reference or, without one, of the nearest passing run."""

from collections import Counter
from dataclasses import dataclass, field

from tracedig.signals.dialogue.conversation import MOST_TRACED, Conversation
from tracedig.signals.dialogue.language import is_quantity
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.run import Step
from tracedig.trace import Action

Values = Counter[tuple[str, str]]

# Longer text is a note in the agent's own words, which no two runs share.
LONGEST_VALUE = 80
MOST_ARGUMENTS = 3
MOST_PAIRED = 50
MOST_PASSING_RUNS = 10


@dataclass
class Difference:
    """The values of one argument that only the call has (`got`) and that only the standard has (`wanted`)."""

    argument: str
    got: list[str] = field(default_factory=list)
    wanted: list[str] = field(default_factory=list)


@dataclass
class Comparison:
    standard: str  # "the reference" or "a passing run"
    altered: list[tuple[Step, list[Difference]]]
    extra: list[Step]
    omitted: list[Action]

    @property
    def size(self) -> int:
        return len(self.altered) + len(self.extra) + len(self.omitted)


def compare(talk: Conversation) -> Comparison | None:
    """None where there is nothing to compare with."""
    reference = talk.reference
    if reference.actions is not None:
        return _compare(talk, reference.actions, "the reference")
    others = [_compare(talk, run.actions, "a passing run") for run in reference.passing_runs[:MOST_PASSING_RUNS]]
    return min(others, key=lambda comparison: comparison.size, default=None)


def _compare(talk: Conversation, actions: list[Action], standard: str) -> Comparison:
    hand_overs = [a for a in actions if a.kind == "escalate" and a.matched is False and not talk.hand_overs][:1]
    if talk.reference.state_matched:
        return Comparison(standard, [], [], hand_overs)
    expected = [action for action in actions if action.kind == "act"]
    # The user may try anything on their own side, so only their calls of an expected tool count.
    asked_of_user = {action.tool for action in expected if action.by == "user"}
    by_user = [s for s in talk.steps if s.call.role == "user" and s.call.tool in asked_of_user and not s.failed]
    made, missing = _unmatched([*_without_echoes(talk.changes, expected), *by_user], expected)
    made = [step for step in made if step.call.role != "user"][:MOST_PAIRED]
    missing = missing[:MOST_PAIRED]
    altered = _pair(talk, made, missing)
    return Comparison(standard, altered[:MOST_TRACED], made[:MOST_TRACED], missing[:MOST_TRACED] + hand_overs)


def _without_echoes(changes: list[Step], expected: list[Action]) -> list[Step]:
    """A repeated call that returns the very same record has changed nothing more."""
    due = Counter(action.tool for action in expected)
    calls = Counter(step.call.tool for step in changes)
    seen, kept = set(), []
    for step in changes:
        tool, result = step.call.tool or "", step.result.text if step.result else ""
        key = tool, frozenset(values_of(step.call.arguments)), result
        if not (key in seen and result.startswith("{") and calls[tool] > due[tool]):
            kept.append(step)
        seen.add(key)
    return kept


def _unmatched(made: list[Step], expected: list[Action]) -> tuple[list[Step], list[Action]]:
    fields: dict[str | None, set[str]] = {}
    for action in expected:
        fields.setdefault(action.tool, set()).update(name for name, _ in leaves(action.arguments))
    waiting: dict[object, list[Action]] = {}
    for action in expected:
        waiting.setdefault((action.tool, frozenset(values_of(action.arguments).items())), []).append(action)
    unexpected = []
    for step in made:
        values = values_of(step.call.arguments, fields.get(step.call.tool))
        twins = waiting.get((step.call.tool, frozenset(values.items())))
        if twins:
            twins.pop()
        else:
            unexpected.append(step)
    return unexpected, [action for twins in waiting.values() for action in twins]


def _pair(talk: Conversation, made: list[Step], missing: list[Action]) -> list[tuple[Step, list[Difference]]]:
    """Takes from both lists the calls of one tool that are most alike, and says how each pair differs."""
    options = []
    for step in made:
        for place, action in enumerate(missing):
            if action.tool == step.call.tool:
                got, wanted = _side_by_side(step, action)
                same_record = talk.record_of(action.arguments) == talk.record_of(step.call.arguments)
                options.append(((not same_record, -(got & wanted).total(), -step.index), step, place))
    pairs: dict[int, tuple[Step, list[Difference]]] = {}
    taken = set()
    for _, step, place in sorted(options, key=lambda option: option[0]):
        if step.index not in pairs and place not in taken:
            pairs[step.index] = step, differences_of(talk, step, missing[place])
            taken.add(place)
    made[:] = [step for step in made if step.index not in pairs]
    missing[:] = [action for place, action in enumerate(missing) if place not in taken]
    return [pairs[index] for index in sorted(pairs) if pairs[index][1]]


def _side_by_side(step: Step, action: Action) -> tuple[Values, Values]:
    wanted = values_of(action.arguments)
    return values_of(step.call.arguments, {name for name, _ in wanted}), wanted


def differences_of(talk: Conversation, step: Step, action: Action) -> list[Difference]:
    got, wanted = _side_by_side(step, action)
    found: dict[str, Difference] = {}
    for name, value in got - wanted:
        found.setdefault(name, Difference(name)).got.append(value)
    for name, value in wanted - got:
        found.setdefault(name, Difference(name)).wanted.append(value)
    return _telling(list(found.values()), talk.record_of(step.call.arguments))


def _telling(differences: list[Difference], record: str) -> list[Difference]:
    """Leaves out what is bound to follow: all else on the wrong record, and a sum when any choice differs."""
    wrong_record = [difference for difference in differences if record in difference.got]
    choices = [d for d in differences if not all(is_quantity(value) and len(value) > 1 for value in d.got or d.wanted)]
    return (wrong_record or choices or differences)[:MOST_ARGUMENTS]


def values_of(arguments: object, fields: set[str] | None = None) -> Values:
    """The values of a call in no order, leaving out free text and any field that is not among `fields`."""
    kept = (leaf for leaf in leaves(arguments) if len(leaf[1]) <= LONGEST_VALUE)
    return Counter(leaf for leaf in kept if fields is None or leaf[0] in fields)
