"""Phrases about a report that the terminal and Markdown share."""

from tracedig.report import Report, Spend

VERDICTS = {"failure": "Failure", "no_failure": "No failure found", "inconclusive": "Inconclusive"}
COLOURS = {"failure": "red", "no_failure": "green", "inconclusive": "yellow"}


def place(turn: int, thread: str | None = None) -> str:
    return f"turn {turn}" if thread is None else f"turn {turn} of {thread}"


def words(identifier: str | None) -> str:
    return (identifier or "").replace("_", " ")


def headline(report: Report) -> str:
    if report.verdict != "failure":
        return VERDICTS[report.verdict]
    if report.first_failure_turn is None:
        return "Failure, unexplained"
    return f"Failure from {place(report.first_failure_turn, report.first_failure_thread)}: {words(report.failure_type)}"


def provenance(report: Report) -> str:
    parts = [f"{report.turns} turns"]
    if report.responsible:
        parts.append(f"responsible: {report.responsible_agent or report.responsible}")
    if report.verdict != "inconclusive":
        parts.append(f"confidence {report.confidence:.2f}")
    parts.append("by rules" if report.analyst == "rules" else f"by {report.analyst}, {report.method}")
    return " · ".join(parts)


def spending(spend: Spend) -> str:
    cost = "cost unknown" if spend.cost is None else f"${spend.cost:.4f}"
    return f"{spend.calls} calls, {spend.input_tokens:,} tokens in, {spend.output_tokens:,} out, {cost}"
