"""Competing hypotheses by rule: each kind of run has its own ways to explain the findings."""

from collections.abc import Callable, Iterable

from tracedig.investigation.artifacts import NO_FAILURE, Hypothesis
from tracedig.investigation.case import Case
from tracedig.investigation.rules import coding, dialogue, general, teams
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal

Explainer = Callable[[Run, list[Signal]], Iterable[Hypothesis]]

EXPLAINERS: tuple[Explainer, ...] = (coding.explain, dialogue.explain, teams.explain, general.explain)
MOST_HYPOTHESES = 4


def hypothesise(case: Case) -> list[Hypothesis]:
    found = case.artifacts
    signals = [found.signals[f.signal] for a in found.analyses for f in a.findings if f.signal is not None]
    proposed = [hypothesis for explain in EXPLAINERS for hypothesis in explain(case.run, signals)]
    found.causes_seen = sorted({hypothesis.cause for hypothesis in proposed if hypothesis.cause})
    best_by_turn: dict[tuple[str | None, int | None], Hypothesis] = {}
    for hypothesis in sorted(
        filter(_quotes_its_turn, proposed), key=lambda hypothesis: (-hypothesis.score, hypothesis.turn)
    ):
        best_by_turn.setdefault((hypothesis.thread, hypothesis.turn), hypothesis)
    rivals = list(best_by_turn.values())[:MOST_HYPOTHESES]
    for number, hypothesis in enumerate(rivals, 1):
        hypothesis.id = f"H{number}"
    return [*rivals, _no_failure(signals)]


def _quotes_its_turn(hypothesis: Hypothesis) -> bool:
    """A turn with nothing to quote cannot be checked, so it cannot be blamed."""
    root = (hypothesis.thread, hypothesis.turn)
    return any((c.thread, c.turn) == root and c.quote.strip() and c.part != "background" for c in hypothesis.citations)


def _no_failure(signals: list[Signal]) -> Hypothesis:
    recovered = [signal for signal in signals if signal.recovered_at is not None]
    harmful = [signal for signal in signals if signal.harm and signal.recovered_at is None]
    claim = "The run did what was asked."
    if recovered:
        claim += f" Its setback at turn {recovered[0].turn} was repaired at turn {recovered[0].recovered_at}."
    return Hypothesis(
        id=NO_FAILURE,
        claim=claim,
        consequence="The task was completed.",
        against=[citation for signal in harmful[:3] for citation in signal.citations[:1]],
        score=round(1 - max((signal.certainty for signal in harmful), default=0.0), 3),
    )
