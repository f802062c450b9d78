"""What the stages work on, and what an analyst must be able to do with it."""

from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from tracedig.investigation.artifacts import (
    Artifacts,
    Control,
    Entailment,
    Hypothesis,
    Judgment,
    PrunedEvidence,
    SegmentAnalysis,
)
from tracedig.settings import Reveal, Settings
from tracedig.signals.run import Run
from tracedig.trace import Trace


@dataclass
class Case:
    """One run under investigation. `artifacts` fills up as the stages finish, and each reads the earlier ones."""

    run: Run
    settings: Settings
    artifacts: Artifacts


class Analyst(Protocol):
    def analyse_segments(self, case: Case) -> list[SegmentAnalysis]: ...

    def hypothesise(self, case: Case) -> list[Hypothesis]:
        """Up to four failure hypotheses, H1 onwards, and then always the no-failure one."""

    def prune(self, case: Case) -> list[PrunedEvidence]: ...

    def entail(self, case: Case) -> list[Entailment]: ...

    def verify_control(self, case: Case) -> Control: ...

    def judge(self, case: Case) -> Judgment: ...


def reveal(trace: Trace, level: Reveal) -> Trace:
    """The only trace that any stage sees: nothing that `level` hides, and no name that could give the outcome away."""
    reference = trace.reference if level == "reference" else None
    if reference and reference.passing_runs:
        anonymous = [replace(run, trace_id=f"passing run {n}") for n, run in enumerate(reference.passing_runs, 1)]
        reference = replace(reference, passing_runs=anonymous)
    return replace(
        trace,
        trace_id="",
        source="",
        task_id=None,
        trial=None,
        outcome=None if level == "nothing" else trace.outcome,
        reference=reference,
        coverage=replace(trace.coverage, warnings=[]),
    )
