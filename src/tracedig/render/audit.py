"""Every stage's artifact as text, in the order of the stages."""

from collections.abc import Callable, Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from tracedig.investigation.artifacts import Artifacts, Investigation
from tracedig.render.safe import one_line, printable
from tracedig.render.terminal import report_screen
from tracedig.render.wording import place, spending, words
from tracedig.report import Citation

Line = tuple[int, str]  # depth, text
QUOTE_WIDTH = 160


def audit_trail(investigation: Investigation, width: int) -> RenderableType:
    parts: list[RenderableType] = []
    for title, lines_of in STAGES.items():
        lines = list(lines_of(investigation.artifacts))
        if lines or title not in MODEL_ONLY:
            parts.append(Text(title, "bold underline"))
            parts += [
                Padding(Text(printable(text), "dim" if depth > 1 else ""), (0, 0, 0, 2 + 2 * depth), expand=False)
                for depth, text in lines or [(0, "nothing")]
            ]
            parts.append(Text())
    return Group(*parts, Text("Report", "bold underline"), report_screen(investigation.report, width))


def _line(depth: int, text: str) -> Line:
    return depth, one_line(text)


def _quote(citation: Citation) -> str:
    return f"{place(citation.turn, citation.thread)} “{one_line(citation.quote, QUOTE_WIDTH)}”"


def _signals(found: Artifacts) -> Iterator[Line]:
    for signal in found.signals:
        recovered = f" Recovered at turn {signal.recovered_at}." if signal.recovered_at else ""
        yield _line(0, f"{place(signal.turn, signal.thread)}, {words(signal.kind)}: {signal.summary}{recovered}")


def _segments(found: Artifacts) -> Iterator[Line]:
    for segment in found.segments:
        thread = f" of {segment.thread}" if segment.thread else ""
        folded = f", {segment.folded_turns} folded" if segment.folded_turns else ""
        state = "selected" if segment.selected else "not selected"
        span = f"turns {segment.first_turn}-{segment.last_turn}{thread}{folded}"
        yield _line(0, f"{segment.id} {span}: {segment.activity} ({state}, score {segment.score:.2f})")
        yield _line(2, "; ".join(segment.reasons))


def _analyses(found: Artifacts) -> Iterator[Line]:
    for analysis in found.analyses:
        yield _line(0, f"{analysis.segment} {analysis.role} ({analysis.confidence:.2f}): {analysis.summary}")
        for finding in analysis.findings:
            recovered = " (recovered)" if finding.recovered else ""
            yield _line(2, f"{place(finding.turn, finding.thread)}: {finding.claim}{recovered}")
        claims = {finding.claim for finding in analysis.findings}
        yield from (_line(2, f"clue: {clue}") for clue in analysis.causal_clues if clue not in claims)
        yield from (_line(2, f"memory: {issue}") for issue in analysis.memory_issues)


def _cells(found: Artifacts) -> Iterator[Line]:
    for cell in found.cells:
        yield 0, f"{cell.investigation}, cell {cell.number}"
        yield 1, cell.code
        yield 2, "\n".join(filter(None, (cell.output, cell.error)))


def _hypotheses(found: Artifacts) -> Iterator[Line]:
    for h in found.hypotheses:
        about = f"{place(h.turn, h.thread)}, {words(h.failure_type)}" if h.turn else "no failure"
        yield _line(0, f"{h.id} {about} ({h.score:.2f}): {h.claim}")
        if h.consequence:
            yield _line(2, f"consequence: {h.consequence}")


def _pruned(found: Artifacts) -> Iterator[Line]:
    for pruned in found.pruned:
        yield 0, f"{pruned.hypothesis}: {len(pruned.kept)} kept, {len(pruned.dropped)} dropped"
        yield from (_line(1, f"kept {_quote(citation)}") for citation in pruned.kept)
        yield from (_line(2, f"dropped {_quote(d.citation)}: {d.reason}") for d in pruned.dropped)
        yield from (_line(2, f"against: {_quote(citation)}") for citation in pruned.contradicting)


def _entailments(found: Artifacts) -> Iterator[Line]:
    for e in found.entailments:
        yield _line(0, f"{e.hypothesis} {place(e.citation.turn, e.citation.thread)}: {e.label}; {e.reason}")


def _control(found: Artifacts) -> Iterator[Line]:
    if control := found.control:
        harm = f", {words(control.harm)}" if control.harm else ""
        yield _line(0, f"{words(control.verdict)}{harm} ({control.confidence:.2f}): {control.reason}")
        yield from (_line(2, _quote(citation)) for citation in control.citations)


def _judgment(found: Artifacts) -> Iterator[Line]:
    for rank, ruling in enumerate(found.judgment.ranking if found.judgment else (), 1):
        yield _line(0, f"{rank}. {ruling.hypothesis}: {ruling.reason}")


def _model_calls(found: Artifacts) -> Iterator[Line]:
    for call in found.model_calls:
        yield _line(0, f"{call.stage}: {spending(call.spend)}" + (f" ({call.error})" if call.error else ""))
    yield from (_line(0, f"{failure.stage} failed: {failure.reason}") for failure in found.failures)


STAGES: dict[str, Callable[[Artifacts], Iterator[Line]]] = {
    "Signals": _signals,
    "Segments": _segments,
    "Segment analysis": _analyses,
    "REPL cells": _cells,
    "Hypotheses": _hypotheses,
    "Evidence pruning": _pruned,
    "Entailment": _entailments,
    "Control verification": _control,
    "Final judge": _judgment,
    "Model calls": _model_calls,
}
MODEL_ONLY = ("REPL cells", "Model calls")
