"""Groups diagnoses into causes, and ranks them by the failed runs that they explain."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from tracedig.fleet.standing import UNEXPLAINED, cause_of, outcome_of
from tracedig.report import SCHEMA_VERSION, FailureType, Report, Responsible
from tracedig.statistics import rate

EXAMPLES = 3


class Example(Struct):
    """A failed run to open, and the turn to open it at."""

    source: str
    trace_id: str
    task_id: str | None
    turn: int | None
    thread: str | None
    root_cause: str
    confidence: float

    @property
    def place(self) -> str:
        turn = f", turn {self.turn}" if self.turn else ""
        return f"{self.trace_id or self.source}{turn}" + (f" of {self.thread}" if self.thread else "")


class Cause(Struct, kw_only=True):
    """One reason why runs failed.

    `failed_runs` counts the failures in which it was decisive. Both rates count the runs that show a sign of it,
    decisive or not, so that they can be compared.
    """

    schema_version: int = SCHEMA_VERSION
    cause: str
    responsible: Responsible | None
    failure_type: FailureType
    failed_runs: int
    rate_in_failures: float | None
    rate_in_successes: float | None
    seen_in_failures: int
    failures: int
    seen_in_successes: int | None
    successes: int
    outcomes_from_verdicts: int
    wasted_turns: int
    wasted_tokens: int | None
    intervention: str | None
    examples: list[Example]


class _Witness(Struct):
    example: Example
    failure_type: FailureType
    intervention: str | None


class _Group(Struct):
    runs: int = 0
    wasted_turns: int = 0
    wasted_tokens: int | None = None
    witnesses: list[_Witness] = field(default_factory=list)


class Triage:
    """Takes reports one at a time, and keeps only counts and a few examples for each cause."""

    def __init__(self) -> None:
        self.failures = 0
        self.successes = 0
        self.undecided = 0  # no outcome is recorded and the verdict is inconclusive
        self.outcomes_from_verdicts = 0
        self._signs: Counter[tuple[str, str]] = Counter()
        self._groups: dict[tuple[str, Responsible | None], _Group] = {}

    @property
    def runs(self) -> int:
        return self.failures + self.successes + self.undecided

    def add(self, report: Report) -> None:
        outcome = outcome_of(report)
        if outcome is None:
            self.undecided += 1
            return
        self.outcomes_from_verdicts += report.outcome is None
        signs = set(report.causes_seen)
        if outcome == "failure":
            self.failures += 1
            cause = cause_of(report)
            signs.add(cause)
            responsible = None if cause == UNEXPLAINED else report.responsible or "agent"
            _count(self._groups.setdefault((cause, responsible), _Group()), report)
        else:
            self.successes += 1
        self._signs.update((sign, outcome) for sign in signs)

    def causes(self) -> list[Cause]:
        """The causes, most failed runs first, and then the unexplained remainder."""
        causes = [self._cause(name, responsible, group) for (name, responsible), group in self._groups.items()]
        return sorted(
            causes, key=lambda c: (c.responsible is None, -c.failed_runs, -c.wasted_turns, c.cause, c.responsible)
        )

    def _cause(self, name: str, responsible: Responsible | None, group: _Group) -> Cause:
        explained = responsible is not None
        clearest = group.witnesses[0]
        in_failures = self._signs[name, "failure"]
        in_successes = self._signs[name, "success"] if explained else None
        return Cause(
            cause=name,
            responsible=responsible,
            failure_type=clearest.failure_type if explained else "unexplained",
            failed_runs=group.runs,
            rate_in_failures=rate(in_failures, self.failures),
            rate_in_successes=None if in_successes is None else rate(in_successes, self.successes),
            seen_in_failures=in_failures,
            failures=self.failures,
            seen_in_successes=in_successes,
            successes=self.successes,
            outcomes_from_verdicts=self.outcomes_from_verdicts,
            wasted_turns=group.wasted_turns if explained else 0,
            wasted_tokens=group.wasted_tokens if explained else None,
            intervention=clearest.intervention if explained else None,
            examples=[witness.example for witness in group.witnesses],
        )


def triage(reports: Iterable[Report]) -> list[Cause]:
    """The causes of the failed runs, most runs first, and then the unexplained remainder."""
    tally = Triage()
    for report in reports:
        tally.add(report)
    return tally.causes()


def _count(group: _Group, report: Report) -> None:
    group.runs += 1
    group.wasted_turns += report.wasted_turns
    if report.wasted_tokens is not None:
        group.wasted_tokens = (group.wasted_tokens or 0) + report.wasted_tokens
    example = Example(
        report.source,
        report.trace_id,
        report.task_id,
        report.first_failure_turn,
        report.first_failure_thread,
        report.root_cause,
        report.confidence,
    )
    witness = _Witness(example, report.failure_type or "unexplained", next(iter(report.interventions), None))
    group.witnesses = _clearest([*group.witnesses, witness])


def _clearest(witnesses: list[_Witness]) -> list[_Witness]:
    """The most confident diagnoses, of different tasks where there are enough, whatever order they came in."""
    firsts: dict[str, _Witness] = {}
    repeats = []
    for witness in sorted(witnesses, key=lambda w: (-w.example.confidence, w.example.source, w.example.trace_id)):
        if firsts.setdefault(witness.example.task_id or witness.example.trace_id, witness) is not witness:
            repeats.append(witness)
    return [*firsts.values(), *repeats][:EXAMPLES]
