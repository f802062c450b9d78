"""A report as Markdown, for an issue or a chat."""

from collections.abc import Iterable, Iterator

from tracedig.render.safe import markdown_text
from tracedig.render.wording import headline, place, provenance, spending, words
from tracedig.report import Citation, Report, Spend


def to_markdown(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    yield f"## {markdown_text(report.trace_id or 'Run')}"
    yield f"**{markdown_text(headline(report))}** · {markdown_text(provenance(report))}"
    for warning in (*report.warnings, *report.consistency_issues):
        yield f"> **Warning:** {markdown_text(warning)}"
    label = "Root cause" if report.verdict == "failure" else "Reason"
    yield f"**{label}:** {markdown_text(f'{report.root_cause} {report.consequence}')}"
    if report.first_visible_turn:
        downstream = (
            f" Downstream: {', '.join(map(words, report.downstream_types))}." if report.downstream_types else ""
        )
        where = place(report.first_visible_turn, report.first_failure_thread)
        yield f"First visible at {markdown_text(where)}.{downstream}"
    yield from _list("How it spread", (_at(link.turn, link.thread, link.claim) for link in report.causal_chain))
    yield from _list("Evidence", map(_quoted, report.evidence))
    yield from _list("Context", map(_quoted, report.context))
    yield from _list("What to change", map(markdown_text, report.interventions))
    yield from _list("Candidates", (_at(c.turn, c.thread, f"({c.score:.2f}) {c.claim}") for c in report.candidates))
    yield from _list("Model use", (f"{stage}: {markdown_text(spending(spend))}" for stage, spend in _spends(report)))


def _spends(report: Report) -> list[tuple[str, Spend]]:
    return [*report.spend.items(), ("in all", Spend.total(report.spend.values()))] if report.spend else []


def _list(title: str, items: Iterable[str]) -> Iterator[str]:
    if lines := [f"- {item}" for item in items]:
        yield f"### {title}"
        yield "\n".join(lines)


def _at(turn: int, thread: str | None, claim: str) -> str:
    return f"**{markdown_text(place(turn, thread))}:** {markdown_text(claim)}"


def _quoted(citation: Citation) -> str:
    return f"{_at(citation.turn, citation.thread, citation.claim)}\n  > “{markdown_text(citation.quote)}”"
