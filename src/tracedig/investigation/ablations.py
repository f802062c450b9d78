"""What stands in for a stage that `--without` switches off."""

from tracedig.investigation.artifacts import Entailment, PrunedEvidence, Segment
from tracedig.investigation.case import Case


def whole_run(case: Case) -> list[Segment]:
    last_turns = dict(case.run.turns.keys())
    return [
        Segment(
            id=f"S{number}",
            thread=thread,
            first_turn=1,
            last_turn=last_turn,
            activity="whole run",
            selected=True,
            reasons=["segmentation is off"],
        )
        for number, (thread, last_turn) in enumerate(last_turns.items(), 1)
    ]


def keep_all(case: Case) -> list[PrunedEvidence]:
    return [
        PrunedEvidence(hypothesis=hypothesis.id, kept=hypothesis.citations, contradicting=hypothesis.against)
        for hypothesis in case.artifacts.hypotheses
    ]


def trust_all(case: Case) -> list[Entailment]:
    return [
        Entailment(pruned.hypothesis, citation, "supports", "entailment is off")
        for pruned in case.artifacts.pruned
        for citation in pruned.kept
    ]
