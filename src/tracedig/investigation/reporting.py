"""Writes the report from the artifacts. Nothing new is concluded here, whichever analyst spoke."""

from tracedig.investigation.artifacts import NO_FAILURE, Artifacts, EntailmentLabel, Hypothesis
from tracedig.investigation.consistency import find_inconsistencies
from tracedig.investigation.graph import causal_graph
from tracedig.report import Candidate, Citation, Link, Report, Spend, Verdict
from tracedig.settings import Settings
from tracedig.signals.run import Run
from tracedig.trace import Trace

GUESS_BELOW = 0.3
GUESS = "Best guess:"


def write_report(trace: Trace, artifacts: Artifacts, settings: Settings, analyst: str) -> Report:
    report = _heading(trace, artifacts, settings, analyst)
    if artifacts.judgment is None:
        stage = report.failed_stages[-1] if report.failed_stages else "final"
        report.root_cause = f"No conclusion: the {stage} stage failed."
        return report
    by_id = {hypothesis.id: hypothesis for hypothesis in artifacts.hypotheses}
    ranked = [by_id[ruling.hypothesis] for ruling in artifacts.judgment.ranking]
    run = Run(trace)
    report.verdict, reason = _verdict(trace, artifacts, ranked[0], settings)
    report.confidence = artifacts.judgment.confidence if report.verdict != "inconclusive" else 0.0
    rivals = [hypothesis for hypothesis in ranked if hypothesis.id != NO_FAILURE]
    if report.verdict != "no_failure":
        report.candidates = [
            Candidate(h.turn, h.claim, h.failure_type or "unexplained", round(h.score, 2), h.thread)
            for h in rivals[:3]
            if h.turn
        ]
    if report.verdict != "failure":
        report.root_cause = reason
    elif ranked[0].id != NO_FAILURE and (evidence := _cited(run, artifacts, ranked[0], "supports")):
        report.evidence, report.context = evidence, _cited(run, artifacts, ranked[0], "context")
        _explain(report, trace, ranked[0])
    else:
        report.failure_type, report.confidence = "unexplained", 0.0
        report.root_cause = "The run failed, but no turn could be shown to have caused it."
    report.consistency_issues = find_inconsistencies(report, run, artifacts.control)
    return report


def _heading(trace: Trace, artifacts: Artifacts, settings: Settings, analyst: str) -> Report:
    passing_runs = trace.reference.passing_runs if trace.reference and settings.reveal == "reference" else []
    stages = dict.fromkeys(call.stage for call in artifacts.model_calls)
    failures = [f"the {failure.stage} stage failed: {failure.reason}" for failure in artifacts.failures]
    return Report(
        source=trace.source,
        trace_id=trace.trace_id,
        task_id=trace.task_id,
        trial=trace.trial,
        format=trace.format,
        agent_model=trace.model,
        turns=trace.turns,
        outcome=trace.outcome,
        causes_seen=artifacts.causes_seen,
        analyst=analyst,
        method=settings.method if analyst != "rules" else "staged",
        reveal=settings.reveal,
        compared_with=[run.trace_id for run in passing_runs],
        coverage=trace.coverage,
        warnings=[*trace.coverage.warnings, *failures],
        failed_stages=list(dict.fromkeys(failure.stage for failure in artifacts.failures)),
        spend={stage: Spend.total(c.spend for c in artifacts.model_calls if c.stage == stage) for stage in stages},
    )


def _verdict(trace: Trace, artifacts: Artifacts, winner: Hypothesis, settings: Settings) -> tuple[Verdict, str]:
    """The verifier's verdict, except that no analyst may overrule a shown outcome or clear an unread run."""
    control = artifacts.control
    verdict: Verdict = control.verdict if control else "no_failure" if winner.id == NO_FAILURE else "failure"
    reason = control.reason if control else winner.claim
    shown = None if settings.reveal == "nothing" or control is None else trace.outcome
    if shown == "failure":
        return "failure", reason
    if shown == "success" and verdict != "no_failure":
        verdict, reason = "no_failure", "The run passed."
    if verdict == "no_failure" and not _understood(trace):
        return "inconclusive", "No failure was found, but too little of this trace was understood to clear it."
    return verdict, reason


def _understood(trace: Trace) -> bool:
    coverage = trace.coverage
    blind = (
        coverage.orphan_results or coverage.records_not_understood or (coverage.warnings and not coverage.tool_calls)
    )
    return not blind and any(event.role == "agent" for event in trace.events)


def _cited(run: Run, artifacts: Artifacts, winner: Hypothesis, label: EntailmentLabel) -> list[Citation]:
    citations = (e.citation for e in artifacts.entailments if e.hypothesis == winner.id and e.label == label)
    verified = {c: None for c in citations if run.has_quote(c.turn, c.quote, c.thread)}
    return sorted(verified, key=lambda citation: (citation.thread or "", citation.turn))


def _explain(report: Report, trace: Trace, winner: Hypothesis) -> None:
    turn = winner.turn or 0
    report.first_failure_turn, report.first_failure_thread = winner.turn, winner.thread
    report.first_visible_turn = winner.first_visible_turn or winner.turn
    report.failure_type = winner.failure_type or "unexplained"
    report.responsible = winner.responsible or "agent"
    report.responsible_agent = winner.responsible_agent
    report.root_cause = f"{GUESS} {winner.claim}" if report.confidence < GUESS_BELOW else winner.claim
    report.consequence = winner.consequence
    report.cause = winner.cause
    report.downstream_types = [kind for kind in dict.fromkeys(winner.downstream_types) if kind != winner.failure_type]
    report.causal_chain = winner.chain or [Link(c.turn, c.claim, c.thread) for c in report.evidence]
    report.interventions = winner.interventions
    report.causal_graph = causal_graph(report)
    later = [event for event in trace.events if event.thread == winner.thread and event.turn > turn]
    report.wasted_turns = later[-1].turn - turn if later else 0
    if any(event.usage for event in trace.events):
        report.wasted_tokens = sum(e.usage.input_tokens + e.usage.output_tokens for e in later if e.usage)
