"""What is measured. Each metric gives a number for one trace, or None where that trace has no bearing on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from tracedig.bench.labels import Label
from tracedig.report import FailureType, Report, Spend

FAILURE_TYPES = frozenset(get_args(FailureType))


@dataclass
class Attempt:
    """One method's diagnosis of one labelled trace."""

    label: Label
    report: Report | None = None
    seconds: float | None = None
    rejected_replies: int | None = None
    same_cause: bool | None = None  # the judge's ruling

    @property
    def failure(self) -> Report | None:
        """The report, if it says that the run failed."""
        return self.report if self.report and self.report.verdict == "failure" else None

    @property
    def turn(self) -> int | None:
        """The turn named. One in another thread than the label's cannot be compared with it."""
        report = self.failure
        same_thread = report and report.first_failure_thread == self.label.first_failure_thread
        return report.first_failure_turn if report and same_thread else None

    @property
    def verdict(self) -> str | None:
        return self.report.verdict if self.report else None


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    # A "share" is of yes-or-no values. The others are named after what is done with the values.
    summary: Literal["share", "mean", "median", "total"]
    value: Callable[[Attempt], float | None]
    digits: int = 3


def _exact(attempt: Attempt) -> bool | None:
    truth = attempt.label.first_failure_turn
    return None if truth is None else attempt.turn == truth


def accepted(attempt: Attempt) -> bool | None:
    truth = attempt.label.first_failure_turn
    return None if truth is None else attempt.turn in (truth, *attempt.label.also_defensible)


def _top3(attempt: Attempt) -> bool | None:
    label, candidates = attempt.label, attempt.report.candidates[:3] if attempt.report else []
    if label.first_failure_turn is None:
        return None
    return any((c.thread, c.turn) == (label.first_failure_thread, label.first_failure_turn) for c in candidates)


def _turn_error(attempt: Attempt) -> int | None:
    truth, turn = attempt.label.first_failure_turn, attempt.turn
    return None if truth is None or turn is None else abs(turn - truth)


def _answered(attempt: Attempt) -> bool | None:
    return None if attempt.label.first_failure_turn is None else attempt.turn is not None


def _cited(attempt: Attempt) -> set[tuple[str | None, int]]:
    return {(citation.thread, citation.turn) for citation in attempt.report.evidence} if attempt.report else set()


def _hits(attempt: Attempt, turns: list[int]) -> int:
    return len(_cited(attempt) & {(attempt.label.first_failure_thread, turn) for turn in turns})


def _precision(attempt: Attempt) -> float | None:
    turns = attempt.label.evidence_turns
    return _hits(attempt, turns) / max(len(_cited(attempt)), 1) if turns else None


def _recall(attempt: Attempt, turns: list[int]) -> float | None:
    return _hits(attempt, turns) / len(turns) if turns else None


def _same_type(attempt: Attempt) -> bool | None:
    if attempt.label.failure_type not in FAILURE_TYPES:
        return None
    return attempt.failure is not None and attempt.failure.failure_type == attempt.label.failure_type


def _consistent(report: Report) -> bool | None:
    return None if report.first_failure_turn is None else not report.consistency_issues


def _right_verdict(attempt: Attempt) -> bool:
    return attempt.verdict == ("failure" if attempt.label.outcome == "failure" else "no_failure")


def _says(verdict: str, of: str) -> Callable[[Attempt], bool | None]:
    return lambda attempt: attempt.verdict == verdict if attempt.label.outcome == of else None


def _reported(value: Callable[[Report], float | None]) -> Callable[[Attempt], float | None]:
    return lambda attempt: value(attempt.report) if attempt.report else None


def _spent(part: str) -> Callable[[Attempt], float | None]:
    return _reported(lambda report: getattr(Spend.total(report.spend.values()), part))


TURN_METRICS = (
    Metric("exact", "Exact turn", "share", _exact),
    Metric("accepted", "Accepted turn", "share", accepted),
    Metric("top3", "In top 3", "share", _top3),
    Metric("answered", "Turn named", "share", _answered),
    Metric("median_turn_error", "Median turn error", "median", _turn_error, 1),
    Metric("mean_turn_error", "Mean turn error", "mean", _turn_error, 1),
)
EVIDENCE_METRICS = (
    Metric("evidence_precision", "Evidence precision", "mean", _precision),
    Metric("evidence_recall", "Evidence recall", "mean", lambda a: _recall(a, a.label.evidence_turns)),
    Metric("anchor_recall", "Causal anchor recall", "mean", lambda a: _recall(a, a.label.anchor_turns)),
)
CAUSE_METRICS = (
    Metric("semantic_root_cause", "Same root cause (judged)", "share", lambda a: a.same_cause),
    Metric("type_agreement", "Failure-type agreement", "share", _same_type),
)
SOUNDNESS_METRICS = (
    Metric("causal_consistency", "Causal consistency", "share", _reported(_consistent)),
    Metric("consistency_issues", "Consistency issues", "total", _reported(lambda r: len(r.consistency_issues)), 0),
    Metric("control_correctness", "Control correctness", "share", _right_verdict),
    Metric("detected", "Failures detected", "share", _says("failure", of="failure")),
    Metric("false_alarms", "False alarms", "share", _says("failure", of="success")),
    Metric("cleared", "Successes cleared", "share", _says("no_failure", of="success")),
    Metric("parse_success", "Parse success", "share", lambda a: a.report is not None and not a.report.failed_stages),
    Metric("rejected_replies", "Rejected replies", "total", lambda a: a.rejected_replies, 0),
)
COST_METRICS = (
    Metric("input_tokens", "Tokens in, per trace", "mean", _spent("input_tokens"), 0),
    Metric("output_tokens", "Tokens out, per trace", "mean", _spent("output_tokens"), 0),
    Metric("cost", "US dollars per trace", "mean", _spent("cost"), 4),
    Metric("seconds", "Seconds per trace", "mean", lambda a: a.seconds),
)
SPLIT_METRICS = (*TURN_METRICS, *EVIDENCE_METRICS, *CAUSE_METRICS)
METRICS = {metric.name: metric for metric in (*SPLIT_METRICS, *SOUNDNESS_METRICS, *COST_METRICS)}
