"""Turns findings into competing accounts, by joining each possible root to the departures that it explains."""

from collections.abc import Iterator

from msgspec.structs import replace

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.dialogue.guesses import guess
from tracedig.investigation.rules.dialogue.reading import Reading
from tracedig.investigation.rules.dialogue.readings import reading_of
from tracedig.report import Citation, FailureType, Link
from tracedig.signals.dialogue.conversation import Conversation, conversation_of
from tracedig.signals.dialogue.language import GO_AHEAD, closed, listed
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal

DEPARTURES: dict[str, FailureType] = {
    "wrong_argument": "wrong_tool_arguments",
    "extra_action": "policy_violation",
    "omitted_action": "missed_action",
    "unsaid_fact": "missed_action",
}
# The weight at which a traced origin counts in full.
FULL_WEIGHT = 0.7
# What is left of a finding that explains none of the known departures, or is itself explained by one.
BESIDE_THE_POINT = 0.4


def explain(run: Run, signals: list[Signal]) -> list[Hypothesis]:
    talk = conversation_of(run)
    if talk is None:
        return []
    departures = [signal for signal in signals if signal.kind in DEPARTURES]
    accounts = [
        _account(talk, signal, reading, departures, signals) for signal in signals if (reading := reading_of(signal))
    ]
    _favour_the_earliest(accounts)
    return [*accounts, *guess(talk, departures, {account.turn for account in accounts})]


def _explained(signal: Signal, reading: Reading, departures: list[Signal]) -> Iterator[Signal]:
    blocked = signal.facts.get("blocked")
    for departure in departures:
        same_record = signal.facts.get("record") == departure.facts.get("record")
        same_tool = signal.facts.get("tool") == departure.facts.get("tool")
        if {
            "own": signal.facts.get("departure") == departure.facts["departure"],
            "call": same_record and signal.turn == departure.turn,
            "record": same_record and blocked in (None, departure.facts.get("tool")),
            "undone": same_record and (departure.harm == "unmet_request" or same_tool),
            "hand_over": bool(departure.facts.get("hand_over")),
            "omissions": departure.harm == "unmet_request" or same_record,
        }[reading.scope]:
            yield departure


def _account(
    talk: Conversation, signal: Signal, reading: Reading, departures: list[Signal], signals: list[Signal]
) -> Hypothesis:
    explained = list(_explained(signal, reading, departures))
    effects = [citation for departure in explained[:2] for citation in departure.citations]
    link = reading.link.format_map(signal.facts)
    citations = [replace(c, claim=link) if c.part == "mistake" else c for c in (*signal.citations, *effects)]
    seen = [c.turn for c in citations if c.part == "effect" and c.turn >= signal.turn]
    downstream = [DEPARTURES[departure.kind] for departure in explained]
    if any(other.kind == "handed_over" and other.harm and other.turn > signal.turn for other in signals):
        downstream.append("premature_escalation")
    return Hypothesis(
        claim=_claim(signal, explained),
        consequence=_consequence(explained) or reading.consequence or "The run departed from what the task expects.",
        turn=signal.turn,
        first_visible_turn=min(seen, default=signal.turn),
        failure_type=reading.failure_type,
        responsible=reading.responsible,
        cause=reading.cause.format_map(signal.facts).lower(),
        downstream_types=downstream,
        chain=_chain(signal.turn, link, citations, explained),
        citations=citations,
        against=_against(talk, signal),
        interventions=[reading.intervention.format_map(signal.facts)],
        score=_score(signal, reading, explained, departures),
    )


def _claim(signal: Signal, explained: list[Signal]) -> str:
    sentences = [closed(signal.summary)]
    for departure in explained[:1]:
        is_the_call = departure.turn == signal.turn and departure.facts.get("tool") == signal.facts.get("tool")
        fault = departure.facts.get("fault") if is_the_call else None
        sentences.append(f"That call {fault}" if fault else departure.summary)
    undone = list(dict.fromkeys(str(d.facts["tool"]) for d in explained if d.kind == "omitted_action"))
    if len(undone) > 1 and explained[0].kind == "omitted_action":
        sentences.append(f"It also left {listed(undone[1:])} undone.")
    return " ".join(sentences)


def _consequence(explained: list[Signal]) -> str:
    if not explained:
        return ""
    facts = explained[0].facts
    record = facts.get("record") or "the record"
    return {
        "wrong_argument": f"The change left {record} in a state that the task does not expect.",
        "extra_action": f"That changed {record} in a way that the task does not call for.",
        "omitted_action": "The run ended with the task unfinished.",
        "unsaid_fact": "The user left without that information.",
    }[explained[0].kind]


def _chain(root: int, link: str, citations: list[Citation], explained: list[Signal]) -> list[Link]:
    links = {c.turn: c.claim for departure in explained[:1] for c in departure.citations if c.turn > root}
    links |= {c.turn: c.claim for c in reversed(citations) if c.part != "background"}
    links[root] = link
    return [Link(turn, links[turn]) for turn in sorted(links)]


def _against(talk: Conversation, signal: Signal) -> list[Citation]:
    """A plain yes from the user speaks against the idea that the agent acted on its own."""
    if signal.kind != "wrong_value_in_call":
        return []
    answer = talk.last("user", signal.turn)
    approval = next(answer.matching(GO_AHEAD), None) if answer else None
    return [approval.cite("The user had approved the change in general terms.", "background")] if approval else []


def _score(signal: Signal, reading: Reading, explained: list[Signal], departures: list[Signal]) -> float:
    if reading.scope == "own":
        # A sum goes wrong by itself when the changes behind it do.
        follows = signal.facts.get("derived") and any(other.kind != "unsaid_fact" for other in departures)
        return reading.confirmed * min(signal.weight / FULL_WEIGHT, 1) * (BESIDE_THE_POINT if follows else 1)
    if explained:
        return reading.confirmed
    return reading.alone * (BESIDE_THE_POINT if departures else 1)


def _favour_the_earliest(accounts: list[Hypothesis]) -> None:
    """A turn is the first failure only if no earlier candidate is one."""
    best: dict[int, float] = {}
    for account in accounts:
        best[account.turn or 0] = max(account.score, best.get(account.turn or 0, 0))
    none_earlier, chance = {}, 1.0
    for turn in sorted(best):
        none_earlier[turn] = chance
        chance *= 1 - best[turn] / 2
    for account in accounts:
        account.score = round(account.score * none_earlier[account.turn or 0], 3)
