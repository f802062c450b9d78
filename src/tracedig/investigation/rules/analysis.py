"""Segment analysis by rule: what the signals inside one segment amount to."""

from tracedig.investigation.artifacts import Finding, Segment, SegmentAnalysis, SegmentRole
from tracedig.investigation.case import Case
from tracedig.investigation.segments import signals_by_segment
from tracedig.signals.signal import Signal

NOTABLE_WEIGHT = 0.4
MEMORY_KINDS = frozenset({"lost_context"})


def analyse_segments(case: Case) -> list[SegmentAnalysis]:
    segments, signals = case.artifacts.segments, case.artifacts.signals
    grouped = signals_by_segment(segments, signals)
    return [
        _analyse(segment, {index: signals[index] for index in grouped[segment.id]})
        for segment in segments
        if segment.selected
    ]


def _analyse(segment: Segment, signals: dict[int, Signal]) -> SegmentAnalysis:
    lasting = sorted((s for s in signals.values() if s.recovered_at is None), key=lambda signal: -signal.weight)
    summary = f"Turns {segment.first_turn} to {segment.last_turn}: {segment.activity}."
    return SegmentAnalysis(
        segment=segment.id,
        summary=f"{summary} {lasting[0].summary}" if lasting else summary,
        findings=[_finding(index, signal) for index, signal in signals.items()],
        causal_clues=[signal.summary for signal in lasting[:3] if signal.weight >= NOTABLE_WEIGHT],
        memory_issues=[signal.summary for signal in lasting if signal.kind in MEMORY_KINDS],
        role=_role(segment, lasting, any_signal=bool(signals)),
        confidence=round(lasting[0].weight, 2) if lasting else 0.5,
    )


def _finding(index: int, signal: Signal) -> Finding:
    return Finding(
        turn=signal.turn,
        thread=signal.thread,
        claim=signal.summary,
        quote=next((citation.quote for citation in signal.citations if citation.turn == signal.turn), ""),
        recovered=signal.recovered_at is not None,
        signal=index,
    )


def _role(segment: Segment, lasting: list[Signal], *, any_signal: bool) -> SegmentRole:
    if not lasting:
        return "recovery" if any_signal else "unrelated"
    if lasting[0].weight < NOTABLE_WEIGHT:
        return "propagation"
    return "symptom" if lasting[0].harm or segment.folded_turns else "origin"
