"""Control verification and the final judge, by rule."""

from tracedig.investigation.artifacts import NO_FAILURE, Control, Hypothesis, Judgment, Ruling
from tracedig.investigation.case import Case

PROVEN, IN_DOUBT = 0.7, 0.4
CONTRADICTED = 0.7


def verify_control(case: Case) -> Control:
    trace = case.run.trace
    harmful = [signal for signal in case.artifacts.signals if signal.harm and signal.recovered_at is None]
    worst = max(harmful, key=lambda signal: signal.certainty, default=None)
    if trace.outcome == "success":
        return Control(
            verdict="no_failure", reason="The run passed, so nothing in it was a lasting failure.", confidence=1
        )
    if worst and (trace.outcome == "failure" or worst.certainty >= PROVEN):
        confidence = 1.0 if trace.outcome else worst.certainty
        return Control(
            verdict="failure", reason=worst.summary, harm=worst.harm, citations=worst.citations, confidence=confidence
        )
    if trace.outcome == "failure":
        reason = "The run is recorded as failed, though its turns alone do not prove that."
        return Control(verdict="failure", reason=reason, harm="unmet_request", confidence=1)
    if worst and worst.certainty >= IN_DOUBT:
        reason = f"{worst.summary} That alone does not prove that the task failed."
        return Control(verdict="inconclusive", reason=reason, citations=worst.citations, confidence=worst.certainty)
    reason = "The rules found no sign of failure in the turns. That does not show that the run succeeded: a wrong"
    reason += " result that nobody in the run noticed looks the same. Give outcomes to have such runs explained."
    return Control(verdict="no_failure", reason=reason, confidence=0.6)


def judge(case: Case) -> Judgment:
    found = case.artifacts
    standing = {hypothesis.id: _standing(case, hypothesis) for hypothesis in found.hypotheses}
    rivals = sorted((h for h in found.hypotheses if h.id != NO_FAILURE), key=lambda h: -standing[h.id])
    ranking = [Ruling(h.id, _reason(h, rivals[0], standing)) for h in rivals]
    control = found.control
    failed = control.verdict == "failure" if control else bool(rivals)
    if not failed:
        cleared = Ruling(NO_FAILURE, control.reason if control else "No failure hypothesis was proposed.")
        losers = [Ruling(ruling.hypothesis, "No lasting failure is proven.") for ruling in ranking]
        return Judgment([cleared, *losers], control.confidence if control else 0.5)
    refuted = Ruling(NO_FAILURE, control.reason if control else "A failure hypothesis stands.")
    # Only one turn can be the first failure, so strong rivals take from the winner.
    chance = standing[rivals[0].id] / max(sum(standing[h.id] for h in rivals), 1) if rivals else 0.0
    return Judgment([*ranking, refuted], round(chance * (control.confidence if control else 1), 2))


def _standing(case: Case, hypothesis: Hypothesis) -> float:
    labels = [entailment.label for entailment in case.artifacts.entailments if entailment.hypothesis == hypothesis.id]
    if "supports" not in labels:
        return 0.0
    return hypothesis.score * (CONTRADICTED if "contradicts" in labels else 1)


def _reason(hypothesis: Hypothesis, winner: Hypothesis, standing: dict[str, float]) -> str:
    score = standing[hypothesis.id]
    if hypothesis is winner:
        return f"It is the best supported account ({score:.2f})."
    if not score:
        return "No quote supports it."
    if score < hypothesis.score:
        return f"Other turns speak against it ({score:.2f} to {standing[winner.id]:.2f})."
    order = "comes after" if (hypothesis.turn or 0) > (winner.turn or 0) else "is earlier than"
    return f"It {order} turn {winner.turn} and is a weaker sign of a root ({score:.2f} to {standing[winner.id]:.2f})."
