"""Picks the reading of a finding, and adjusts it to the finding's facts."""

from tracedig.investigation.rules.dialogue.findings import FINDINGS
from tracedig.investigation.rules.dialogue.origins import ORIGINS
from tracedig.investigation.rules.dialogue.reading import Reading
from tracedig.signals.signal import Signal

READINGS = ORIGINS | FINDINGS
_WRONG_VALUE = {"record": "changed the wrong record", "figure": "put a wrong figure into a change"}


def reading_of(signal: Signal) -> Reading | None:
    """None for a finding that cannot be a root."""
    reading, facts = READINGS.get(signal.kind), signal.facts
    if reading is None or signal.recovered_at is not None or facts.get("expected"):
        return None
    if facts.get("instead_of") and reading.responsible == "agent":
        return reading._replace(
            failure_type="misread_requirement",
            cause="made another kind of change than the request needed",
            intervention="State in the prompt when {instead_of} applies and when {tool} does.",
        )
    if reading.failure_type == "wrong_tool_arguments" and facts.get("sort"):
        return reading._replace(cause=_WRONG_VALUE[str(facts["sort"])])
    if facts.get("outage"):
        return reading._replace(
            failure_type="environment_blocker",
            responsible="environment",
            cause="{tool} was unavailable",
            intervention="Retry {tool} after a passing fault, and look into why it failed.",
        )
    if signal.kind == "ended_before_action" and facts["hand_over"]:
        return reading._replace(cause="conversation ended before the agreed hand-over", alone=0.1, scope="hand_over")
    if "blocked" in facts and facts["blocked"] == facts["tool"]:
        return reading._replace(cause="used a one-time action before collecting everything for it")
    if facts.get("stopped_by") in ("limit", "error"):
        return reading._replace(failure_type="environment_blocker", responsible="environment")
    if facts.get("asked"):
        return reading._replace(cause="handed over at the user's request", confirmed=0.2, alone=0.1)
    return reading
