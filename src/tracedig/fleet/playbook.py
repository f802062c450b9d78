"""Totals the patterns and recoveries of many runs, keeping only counts and a few examples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, field

from tracedig.fleet.patterns import Occurrence, find_patterns
from tracedig.fleet.patterns.occurrence import PATTERNS, Pattern, Result
from tracedig.fleet.recoveries import Recovery, find_recoveries
from tracedig.trace import Outcome, Trace

Grouping = Literal["model", "format", "week"]

EXAMPLES = 3
UNKNOWN_GROUP = "unknown"
_COVERAGE = ("tool_calls", "child_tool_calls", "tool_results", "failed_calls", "unanswered_calls", "orphan_results")


class Tally(Struct):
    """The uses of one pattern, or of one response to an error."""

    results: Counter[Result] = field(default_factory=Counter)
    runs: Counter[Outcome | None] = field(default_factory=Counter)

    @property
    def judged(self) -> int:
        return self.results["worked"] + self.results["failed"]


class Cohort(Struct):
    """Some runs, and the patterns in them."""

    runs: Counter[Outcome | None] = field(default_factory=Counter)
    calls: int = 0
    patterns: dict[Pattern, Tally] = field(default_factory=lambda: {pattern: Tally() for pattern in PATTERNS})

    def add(self, trace: Trace, occurrences: list[Occurrence]) -> None:
        self.runs[trace.outcome] += 1
        self.calls += trace.coverage.tool_calls + trace.coverage.child_tool_calls
        for occurrence in occurrences:
            self.patterns[occurrence.pattern].results[occurrence.result] += 1
        for pattern in {occurrence.pattern for occurrence in occurrences}:
            self.patterns[pattern].runs[trace.outcome] += 1


class CommonError(Struct):
    runs: int = 0
    responses: dict[str, Tally] = field(default_factory=dict)
    examples: dict[str, Recovery] = field(default_factory=dict)  # by response; one that worked, if any did

    @property
    def count(self) -> int:
        return sum(tally.results.total() for tally in self.responses.values())


class Playbook:
    def __init__(self, by: Grouping | None = None) -> None:
        self.by = by
        self.overall = Cohort()
        self.formats: dict[str, Cohort] = defaultdict(Cohort)
        self.groups: dict[str, Cohort] = defaultdict(Cohort)
        self.coverage: Counter[str] = Counter()
        self.examples: dict[Pattern, list[Occurrence]] = defaultdict(list)
        self._errors: dict[str, CommonError] = defaultdict(CommonError)

    def study(self, trace: Trace, *, redact: bool) -> list[Occurrence]:
        """Add a run, and return its occurrences."""
        occurrences, recoveries = find_patterns(trace), list(find_recoveries(trace))
        if redact:
            from tracedig.redaction import Redactor

            # With the trace beside them, a secret is recognised even where a summary cuts through it.
            _, occurrences, recoveries = Redactor().redact((trace, occurrences, recoveries))
        self.add(trace, occurrences, recoveries)
        return occurrences

    def add(self, trace: Trace, occurrences: list[Occurrence], recoveries: Iterable[Recovery]) -> None:
        self.overall.add(trace, occurrences)
        self.formats[trace.format].add(trace, occurrences)
        if self.by:
            self.groups[_group_of(trace, self.by)].add(trace, occurrences)
        self.coverage.update({name: getattr(trace.coverage, name) for name in (*_COVERAGE, "records_not_understood")})
        for occurrence in occurrences:
            self._keep_example(occurrence)
        errors = set()
        for recovery in recoveries:
            errors.add(recovery.error)
            self._count(recovery)
        for name in errors:
            self._errors[name].runs += 1

    def common_errors(self, count: int) -> list[tuple[str, CommonError]]:
        """Ranked by runs, so that one run's long loop does not top the list."""
        return sorted(self._errors.items(), key=lambda item: (-item[1].runs, -item[1].count, item[0]))[:count]

    def warnings(self) -> Iterator[str]:
        """A pattern that one whole format lacks may be a gap in reading it, and no habit of its agents."""
        for name, cohort in sorted(self.formats.items()):
            absent = [p for p in PATTERNS if self.overall.patterns[p].results and not cohort.patterns[p].results]
            if absent:
                yield (
                    f"Absent from {name} (runs: {cohort.runs.total():,}, calls: {cohort.calls:,}) but found in other"
                    f" formats: {', '.join(absent)}. Check how its calls were read before taking that for a habit."
                )

    def _keep_example(self, occurrence: Occurrence) -> None:
        """From different runs, and with different results where there are any."""
        examples = self.examples[occurrence.pattern]
        if any(example.trace_id == occurrence.trace_id for example in examples):
            return
        results = [example.result for example in examples]
        if len(examples) < EXAMPLES:
            examples.append(occurrence)
        elif occurrence.result not in results:
            del examples[max(range(EXAMPLES), key=lambda place: (results.count(results[place]), place))]
            examples.append(occurrence)

    def _count(self, recovery: Recovery) -> None:
        error = self._errors[recovery.error]
        tally = error.responses.setdefault(recovery.response, Tally())
        if not tally.results or (recovery.result == "worked" and not tally.results["worked"]):
            error.examples[recovery.response] = recovery
        tally.results[recovery.result] += 1


def _group_of(trace: Trace, by: Grouping) -> str:
    if by != "week":
        return (trace.model if by == "model" else trace.format) or UNKNOWN_GROUP
    started = next((event.time for event in trace.events if event.time is not None), None)
    try:
        return UNKNOWN_GROUP if started is None else f"{datetime.fromtimestamp(started, UTC):%G-W%V}"
    except (OverflowError, OSError, ValueError):
        return UNKNOWN_GROUP
