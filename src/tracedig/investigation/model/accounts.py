"""A hypothesis as a model writes it, whatever the method: its schema, its checks and its artifact."""

from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import Field

from tracedig.investigation.artifacts import NO_FAILURE, Hypothesis
from tracedig.investigation.case import Case
from tracedig.investigation.model.answers import Chance, Name, Placed, Quoted, Quotes, Sentence, Sentences, first
from tracedig.investigation.model.quotes import citation, key_of, quote_problems, turn_problems
from tracedig.investigation.model.transcript import Transcript
from tracedig.report import FailureType, Link, Part, Responsible
from tracedig.signals.run import TurnKey


class Evidence(Quoted):
    shows: Part


class Step(Placed):
    claim: Sentence


class Account(Placed):
    claim: Sentence
    consequence: Sentence
    cause: Name
    failure_type: FailureType
    responsible: Responsible
    responsible_agent: Name | None
    first_visible_turn: int
    downstream_types: Annotated[list[FailureType], Field(max_length=3), first(3)]
    evidence: Annotated[list[Evidence], Field(min_length=1, max_length=5), first(5)]
    against: Quotes
    chain: Annotated[list[Step], Field(min_length=1, max_length=6), first(6)]
    interventions: Sentences
    chance: Chance


Accounts = Annotated[list[Account], Field(max_length=4), first(4)]


def account_problems(transcript: Transcript, shown: Collection[TurnKey], accounts: list[Account]) -> list[str]:
    if not accounts and transcript.run.trace.outcome == "failure":
        return ["The run is recorded as failed, so give hypotheses, with a low chance if they are guesses."]
    problems = (problem for account in accounts for problem in _problems(transcript, shown, account))
    return list(dict.fromkeys(problems))


def _problems(transcript: Transcript, shown: Collection[TurnKey], account: Account) -> Iterator[str]:
    thread, turn = root = key_of(transcript, account)
    yield from turn_problems(transcript, shown, [account, *account.chain])
    yield from quote_problems(transcript, shown, [*account.evidence, *account.against])
    about = f"In the hypothesis for {transcript.name(root)},"
    if not any(key_of(transcript, cited) == root and cited.shows != "background" for cited in account.evidence):
        yield f"{about} the evidence must quote that turn itself, showing the mistake."
    chain = [step.turn for step in account.chain if key_of(transcript, step)[0] == thread]
    if turn not in chain or chain != sorted(chain):
        yield f"{about} the chain must include that turn and be in turn order."
    if account.first_visible_turn < turn or (thread, account.first_visible_turn) not in transcript.run.turns:
        yield f"{about} first_visible_turn must be that turn or a later turn of the same thread."


def to_hypotheses(transcript: Transcript, accounts: list[Account], no_failure: str) -> list[Hypothesis]:
    """The likeliest account of each turn, best first, and then the no-failure one."""
    by_turn: dict[TurnKey, Account] = {}
    for account in sorted(accounts, key=lambda account: -account.chance):
        by_turn.setdefault(key_of(transcript, account), account)
    rivals = [_hypothesis(transcript, f"H{number}", account) for number, account in enumerate(by_turn.values(), 1)]
    claim = no_failure or "The run did what was asked."
    return [*rivals, Hypothesis(id=NO_FAILURE, claim=claim)]


def causes_of(hypotheses: list[Hypothesis]) -> list[str]:
    return sorted({hypothesis.cause for hypothesis in hypotheses if hypothesis.cause})


def _hypothesis(transcript: Transcript, name: str, account: Account) -> Hypothesis:
    thread, turn = root = key_of(transcript, account)
    speakers = [event.speaker for event in transcript.run.turns[root] if event.speaker]
    named = account.responsible_agent
    known = named and any(event.speaker == named for event in transcript.run.trace.events)
    return Hypothesis(
        id=name,
        claim=account.claim,
        consequence=account.consequence,
        turn=turn,
        thread=thread,
        first_visible_turn=account.first_visible_turn,
        failure_type=account.failure_type,
        responsible=account.responsible,
        responsible_agent=named if known else speakers[0] if speakers and account.responsible == "agent" else None,
        cause=account.cause.rstrip(".").lower() or None,
        downstream_types=account.downstream_types,
        chain=[Link(step.turn, step.claim, key_of(transcript, step)[0]) for step in account.chain],
        citations=list(dict.fromkeys(citation(transcript, cited, cited.shows) for cited in account.evidence)),
        against=[citation(transcript, cited) for cited in account.against],
        interventions=account.interventions,
        score=account.chance,
    )


def describe(transcript: Transcript, hypothesis: Hypothesis) -> str:
    """A hypothesis as one line of a later prompt."""
    place = f" at {transcript.name((hypothesis.thread, hypothesis.turn))}" if hypothesis.turn else " (no failure)"
    return transcript.one_line(f"{hypothesis.id}{place}: {hypothesis.claim} {hypothesis.consequence}")


def is_cleared(case: Case) -> bool:
    """Whether the verdict is settled as no failure, so that weighing the evidence could change nothing."""
    return case.run.trace.outcome == "success" and "control" not in case.settings.without


def rivals_of(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return [hypothesis for hypothesis in hypotheses if hypothesis.id != NO_FAILURE]
