"""How one report counts among many: as a pass or a failure, and under which cause."""

from tracedig.investigation.reporting import GUESS_BELOW
from tracedig.report import Report
from tracedig.trace import Outcome

UNEXPLAINED = "unexplained"
_OUTCOME_OF_VERDICT: dict[str, Outcome] = {"failure": "failure", "no_failure": "success"}


def outcome_of(report: Report) -> Outcome | None:
    """The recorded outcome, or else the verdict."""
    return report.outcome or _OUTCOME_OF_VERDICT.get(report.verdict)


def cause_of(report: Report) -> str:
    """The cause that a failed run is counted under. A guess explains nothing."""
    if report.verdict != "failure" or report.confidence < GUESS_BELOW or report.failure_type in (None, UNEXPLAINED):
        return UNEXPLAINED
    return report.cause or str(report.failure_type).replace("_", " ")
