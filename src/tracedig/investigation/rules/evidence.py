"""Evidence pruning and entailment by rule."""

from tracedig.investigation.artifacts import Dropped, Entailment, EntailmentLabel, Hypothesis, PrunedEvidence
from tracedig.investigation.case import Case
from tracedig.report import Citation

MOST_EVIDENCE, MOST_BACKGROUND = 5, 2
IMPORTANCE = {"mistake": 0, "violated": 1, "effect": 2, "background": 3}


def prune(case: Case) -> list[PrunedEvidence]:
    return [_prune(case, hypothesis) for hypothesis in case.artifacts.hypotheses]


def _prune(case: Case, hypothesis: Hypothesis) -> PrunedEvidence:
    kept: list[Citation] = []
    dropped = []
    root = (hypothesis.thread, hypothesis.turn)
    for citation in sorted(hypothesis.citations, key=lambda c: (IMPORTANCE[c.part], (c.thread, c.turn) != root)):
        if reason := _why_not_needed(case, citation, kept):
            dropped.append(Dropped(citation, reason))
        else:
            kept.append(citation)
    kept.sort(key=lambda citation: (citation.thread or "", citation.turn))
    return PrunedEvidence(hypothesis=hypothesis.id, kept=kept, dropped=dropped, contradicting=hypothesis.against)


def _why_not_needed(case: Case, citation: Citation, kept: list[Citation]) -> str | None:
    if not case.run.has_quote(citation.turn, citation.quote, citation.thread):
        return "the quote is not in that turn"
    if any((other.thread, other.turn) == (citation.thread, citation.turn) for other in kept):
        return "its turn is already cited"
    # The same words twice show that something was repeated. A third time adds nothing.
    if len(same := [other.turn for other in kept if other.quote == citation.quote]) > 1:
        return f"it repeats turns {same[0]} and {same[1]}"
    background = sum(other.part == "background" for other in kept)
    if background >= MOST_BACKGROUND if citation.part == "background" else len(kept) - background >= MOST_EVIDENCE:
        return "the account holds without it"
    return None


def entail(case: Case) -> list[Entailment]:
    hypotheses = {hypothesis.id: hypothesis for hypothesis in case.artifacts.hypotheses}
    labelled = []
    for pruned in case.artifacts.pruned:
        for citation in pruned.kept:
            labelled.append(
                Entailment(pruned.hypothesis, citation, *_label(case, hypotheses[pruned.hypothesis], citation))
            )
        for citation in pruned.contradicting:
            labelled.append(Entailment(pruned.hypothesis, citation, "contradicts", citation.claim))
    return labelled


def _label(case: Case, hypothesis: Hypothesis, citation: Citation) -> tuple[EntailmentLabel, str]:
    if not case.run.has_quote(citation.turn, citation.quote, citation.thread):
        return "irrelevant", "the quote is not in that turn"
    if citation.part == "background":
        return "context", "it sets the scene and proves no mistake"
    if citation.part == "effect" and citation.thread == hypothesis.thread and citation.turn < (hypothesis.turn or 0):
        return "context", f"it comes before turn {hypothesis.turn}, so it cannot be an effect"
    shows = {"mistake": "the mistake itself", "violated": "what the mistake went against", "effect": "what followed"}
    return "supports", f"it shows {shows[citation.part]}"
