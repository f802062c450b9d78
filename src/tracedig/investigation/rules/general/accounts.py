"""Builds a hypothesis from the signal at its root and the signals that bear it out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tracedig.investigation.artifacts import Hypothesis
from tracedig.report import Citation, FailureType, Link, Responsible
from tracedig.signals.signal import Signal

CITATIONS_PER_SEQUEL = 2
CLAIMS = ("unsupported_claim", "unverified_claim", "success_claim")
INVALID_CALLS = ("rejected_edit", "failing_call")


class Diagnosis(NamedTuple):
    """The part of an account that runs can share."""

    failure_type: FailureType
    cause: str | None
    interventions: tuple[str, ...]
    responsible: Responsible = "agent"


class Findings:
    """The signals of one run, by kind and in order of turn."""

    def __init__(self, signals: list[Signal]) -> None:
        self._by_kind: dict[str, list[Signal]] = {}
        for signal in sorted(signals, key=lambda signal: signal.turn):
            self._by_kind.setdefault(signal.kind, []).append(signal)
        harmful = [signal for signal in signals if signal.harm and signal.recovered_at is None]
        self.harms = sorted(harmful, key=lambda signal: -signal.certainty)

    def all(self, kind: str) -> list[Signal]:
        return self._by_kind.get(kind, [])

    def first(self, *kinds: str) -> Signal | None:
        """The earliest signal of the first of these kinds that the run has."""
        return next((signal for kind in kinds for signal in self.all(kind)), None)

    def final_loop(self) -> Signal | None:
        return next((loop for loop in self.all("loop") if loop.recovered_at is None), None)


def loop_type(loop: Signal) -> FailureType:
    return "repeated_invalid_command_loop" if loop.facts["manner"] in INVALID_CALLS else "unproductive_loop"


def account(
    root: Signal,
    findings: Findings,
    diagnosis: Diagnosis,
    score: float,
    *,
    claim: str | None = None,
    consequence: str | None = None,
    sequels: Iterable[Signal | None] = (),
    also: Sequence[Citation] = (),
    against: Sequence[Citation] = (),
) -> Hypothesis:
    """`sequels` are what the root led to, the most telling first; those that came before it are left out."""
    later = [s for s in sequels if s and s is not root and s.thread == root.thread and s.turn >= root.turn]
    citations = [*root.citations, *also]
    effects = [c.turn for s in (root, *later) for c in s.citations if c.part == "effect" and c.turn >= root.turn]
    # Every sequel gets its first quote in before any gets a second.
    for place in range(CITATIONS_PER_SEQUEL):
        quotes = (c for signal in later for c in _aftermath(signal)[place : place + 1])
        citations += [replace(c, part="effect") for c in quotes if c.turn > root.turn]
    claim = claim or root.summary
    ending = next((harm for harm in findings.harms if harm is not root and _adds_to(claim, harm)), None)
    return Hypothesis(
        claim=claim,
        consequence=consequence or (ending.summary if ending else "The request was left unmet."),
        turn=root.turn,
        thread=root.thread,
        first_visible_turn=min(effects, default=root.turn),
        failure_type=diagnosis.failure_type,
        responsible=diagnosis.responsible,
        cause=diagnosis.cause,
        downstream_types=list(_downstream(root, findings)),
        chain=_chain(root, [*later, findings.final_loop(), findings.first(*CLAIMS), ending]),
        citations=citations,
        against=list(against),
        interventions=list(diagnosis.interventions),
        score=round(score, 3),
    )


def _adds_to(claim: str, harm: Signal) -> bool:
    told = harm.summary in claim or ("answer" in harm.facts and str(harm.facts["answer"]) in claim)
    return harm.kind != "loop" and not told


def _proof(signal: Signal) -> list[Citation]:
    return [citation for citation in signal.citations if citation.part != "background"]


def _aftermath(signal: Signal) -> list[Citation]:
    """Rerunning a check is no mistake, so a loop that starts with one is shown by what came back."""
    return _proof(signal)[1 if signal.facts.get("opens_with_check") else 0 :]


def _chain(root: Signal, sequels: list[Signal | None]) -> list[Link]:
    claims = {c.turn: c.claim for c in reversed(_proof(root)[:3]) if c.thread == root.thread}
    claims.setdefault(root.turn, root.summary)
    for signal in sequels:
        if signal is None or signal.thread != root.thread or _step(signal) in claims.values():
            continue
        turns = [signal.turn]
        if signal.kind == "loop" and signal is not root:
            # A loop may start on a turn that is already told, or before the root.
            turns += [int(signal.facts["second_turn"]), signal.last_turn or signal.turn]
        if turn := next((turn for turn in turns if turn > root.turn and turn not in claims), None):
            claims[turn] = _step(signal)
    return [Link(turn, claims[turn], root.thread) for turn in sorted(claims)]


def _step(signal: Signal) -> str:
    """A signal may have a shorter wording for the chain, where its details have been given already."""
    return str(signal.facts.get("step", signal.summary))


def _downstream(root: Signal, findings: Findings) -> Iterable[FailureType]:
    yield from dict.fromkeys(loop_type(loop) for loop in findings.all("loop") if loop.turn > root.turn)
    if any(signal.turn > root.turn for signal in findings.all("dismissed_failure")):
        yield "ignored_test_failure"
    if any(signal.turn > root.turn for signal in findings.all("lost_context")):
        yield "context_loss"
