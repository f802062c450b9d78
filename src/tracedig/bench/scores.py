"""The result of a benchmark: every method's figures, over all traces and over each split."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field

from tracedig.bench.figures import Figure, measure
from tracedig.bench.metrics import METRICS, SPLIT_METRICS, TURN_METRICS, Attempt, Metric, accepted
from tracedig.errors import InputError
from tracedig.investigation.reporting import GUESS_BELOW
from tracedig.report import SCHEMA_VERSION

Split = Literal["all", "failure_type", "length", "confidence"]

LENGTH_LIMITS = (30, 99, 199)
LENGTH_BANDS = ("1-30 turns", "31-99 turns", "100-199 turns", "200+ turns")
CONFIDENCE_LIMITS = (GUESS_BELOW, 0.6)
CONFIDENCE_BANDS = (f"below {GUESS_BELOW}", f"{GUESS_BELOW} to 0.6", "0.6 and above")
NO_ANSWER, UNKNOWN = "no turn named", "unknown"


class Placement(Struct, kw_only=True):
    """Where the label and one method put a run's first failure."""

    trace: str
    turns: int | None
    labelled_turn: int
    named_turn: int | None
    accepted: bool
    labelled_type: str | None
    named_type: str | None


class Score(Struct, kw_only=True):
    """One method's figures over one group of traces. A metric that no trace bears on is left out."""

    schema_version: int = SCHEMA_VERSION
    method: str
    baseline: bool = False
    split: Split = "all"
    group: str | None = None
    traces: int
    reports: int
    metrics: dict[str, Figure]
    placements: list[Placement] = field(default_factory=list)


class Benchmark(Struct, kw_only=True):
    labels: str  # the file
    scores: list[Score]
    notes: list[str] = field(default_factory=list)  # what a reader of the figures has to know
    warnings: list[str] = field(default_factory=list)
    refused: list[InputError] = field(default_factory=list)
    incomplete: bool = False  # a model stage failed, or the judge did

    def methods(self, split: Split = "all") -> list[Score]:
        return [score for score in self.scores if score.split == split and not score.baseline]

    def baselines(self) -> list[Score]:
        return [score for score in self.scores if score.baseline]


def score_all(
    methods: Mapping[str, Sequence[Attempt]], baselines: Mapping[str, Sequence[Attempt]], lengths: Mapping[str, int]
) -> list[Score]:
    """Every sequence holds the same labels in the same order. `lengths` has the turns of each label's trace."""
    first = next(iter(methods.values()))
    scores = []
    for name, attempts in methods.items():
        scores.append(_score(name, attempts, None if attempts is first else first, METRICS.values()))
        scores[-1].placements = list(_placements(attempts, lengths))
    for name, attempts in baselines.items():
        scores.append(_score(name, attempts, first, TURN_METRICS))
        scores[-1].baseline = True
    return [*scores, *_splits(methods, lengths)]


def _score(name: str, attempts: Sequence[Attempt], first: Sequence[Attempt] | None, metrics: Iterable[Metric]) -> Score:
    figures = {metric.name: figure for metric in metrics if (figure := measure(metric, attempts, first))}
    reports = sum(attempt.report is not None for attempt in attempts)
    return Score(method=name, traces=len(attempts), reports=reports, metrics=figures)


def _splits(methods: Mapping[str, Sequence[Attempt]], lengths: Mapping[str, int]) -> Iterator[Score]:
    def length_band(attempt: Attempt) -> str:
        turns = lengths.get(attempt.label.trace)
        return UNKNOWN if turns is None else LENGTH_BANDS[bisect_left(LENGTH_LIMITS, turns)]

    types = sorted({attempt.label.failure_type or "" for attempt in next(iter(methods.values()))} - {""})
    if types:
        yield from _split(methods, "failure_type", (*types, UNKNOWN), lambda a: a.label.failure_type or UNKNOWN)
    yield from _split(methods, "length", (*LENGTH_BANDS, UNKNOWN), length_band)
    yield from _split(methods, "confidence", (*reversed(CONFIDENCE_BANDS), NO_ANSWER), _confidence_band)


def _split(
    methods: Mapping[str, Sequence[Attempt]], split: Split, groups: Sequence[str], group_of: Callable[[Attempt], str]
) -> Iterator[Score]:
    first = next(iter(methods.values()))
    for group in dict.fromkeys(groups):
        for name, attempts in methods.items():
            chosen = [i for i, a in enumerate(attempts) if a.label.first_failure_turn and group_of(a) == group]
            if chosen:
                # Each method has confidence bands of its own, so those hold different traces and are not paired.
                paired = None if attempts is first or split == "confidence" else [first[i] for i in chosen]
                score = _score(name, [attempts[i] for i in chosen], paired, SPLIT_METRICS)
                score.split, score.group = split, group
                yield score


def _confidence_band(attempt: Attempt) -> str:
    report = attempt.failure
    if report is None or report.first_failure_turn is None:
        return NO_ANSWER
    return CONFIDENCE_BANDS[bisect_right(CONFIDENCE_LIMITS, report.confidence)]


def _placements(attempts: Sequence[Attempt], lengths: Mapping[str, int]) -> Iterator[Placement]:
    for attempt in attempts:
        label = attempt.label
        if label.first_failure_turn:
            yield Placement(
                trace=label.trace,
                turns=lengths.get(label.trace),
                labelled_turn=label.first_failure_turn,
                named_turn=attempt.turn,
                accepted=bool(accepted(attempt)),
                labelled_type=label.failure_type,
                named_type=attempt.failure.failure_type if attempt.failure else None,
            )
