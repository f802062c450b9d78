"""The team's answer: where it first appeared, whether anyone checked it, and how it stands to the expected one."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, cite_line, shorten
from tracedig.signals.teams.conclusions import LONGEST_VALUE, Answer, conclusion, final_answer
from tracedig.signals.teams.language import affirmed, mention
from tracedig.signals.teams.team import Passage, Team, blame, in_doubt, remark, speaker_of, team_of

# A value this short turns up by chance, so it counts only as a conclusion or as the last thing that code printed.
CHANCE_LENGTH = 2
MOST_CHANCE_MENTIONS = 10
# Longer output is material that the code fetched, not a result that it worked out.
COMPUTED_LENGTH = 1000

_APPROVAL = ("verified", "i agree", "i confirm", "confirmed", "is correct", "are correct", "is accurate")
_TOKEN = re.compile(r"\d++(?:[.,]\d++)*+|[^\W\d_]++")


def find(run: Run) -> Iterator[Signal]:
    team = run.view(team_of)
    if team is None or (answer := final_answer(team)) is None:
        return
    yield _given(team, answer)
    if origin := _origin(team, answer):
        yield _traced(team, answer, *origin)
        yield from _hollow_check(team, answer, origin[0])
    if team.trace.reference and team.trace.reference.answer:
        yield from _passed_over(team, answer, team.trace.reference.answer)


def _given(team: Team, answer: Answer) -> Signal:
    value, expected = shorten(answer.value), team.trace.reference and team.trace.reference.answer
    citation = cite(answer.event, f'The run answers "{value}".', around=answer.at)
    if answer.value in (line := citation.quote.partition("\n")[0]):
        citation = replace(citation, quote=line.rstrip())
    if not expected or _agrees(answer, expected):
        return blame("answer_given", answer.event, f'The run ended on the answer "{value}".', 0.2, citation)
    summary = f'The run ended on the answer "{value}", but "{shorten(expected)}" was expected.'
    # The answer is read out of prose and may be worded otherwise, so this alone proves nothing.
    return in_doubt(blame("answer_differs", answer.event, summary, 0.5, citation))


def _agrees(answer: Answer, expected: str) -> bool:
    statement = answer.event.text[answer.at : answer.at + COMPUTED_LENGTH]
    return _tokens(expected[:COMPUTED_LENGTH]) <= _tokens(statement)


def _tokens(text: str) -> set[str]:
    tokens = (token.replace(",", "") for token in _TOKEN.findall(text.lower()))
    return {token.rstrip("0").rstrip(".") if "." in token else token for token in tokens}


def _origin(team: Team, answer: Answer) -> tuple[Passage, int] | None:
    value, chances = answer.value.lower(), MOST_CHANCE_MENTIONS
    for passage in team.passages:
        if passage.turn > answer.event.turn or not chances:
            break
        if passage.event.role in ("user", "harness"):
            continue
        if passage.event.role == "tool" and (at := _printed_last(passage.event.text, value)) is not None:
            return passage, at
        if (at := mention(passage.whole, value)) is None:
            continue
        if passage.event is answer.event and not passage.own and at >= answer.at:
            break  # The framework appended its answer to a page, which does not make the page its source.
        if len(value) > CHANCE_LENGTH:
            return passage, at
        if passage.own and passage.event.kind != "call":
            chances -= 1
            if (stated := conclusion(team, passage)) and stated.value == answer.value:
                return passage, stated.at
    return None


def _printed_last(output: str, value: str) -> int | None:
    end = len(output.rstrip())
    start = max(output.rfind("\n", 0, end) + 1, end - LONGEST_VALUE)
    at = mention(output[start:end].lower(), value)
    return None if at is None else start + at


def _traced(team: Team, answer: Answer, origin: Passage, at: int) -> Signal:
    event, value = origin.event, f'"{shorten(answer.value)}"'
    if origin.own:
        return _asserted(team, origin, at, answer.value)
    call = team.call_of(event)
    worked_out = len(event.text) <= COMPUTED_LENGTH or at == _printed_last(event.text, answer.value.lower())
    if call and call.command and worked_out:
        author = speaker_of(call)
        summary = f"{author} wrote the code that printed {value}, which became the answer."
        written = cite_line(call, f"{author} writes the code behind the answer.", "mistake", around="print")
        return blame("answer_computed", call, summary, 0.5, written, cite(event, f"It prints {value}.", around=at))
    shown = cite(event, f"{value} appears in what was retrieved.", "background", around=at)
    if event.role == "agent":
        summary = f"{origin.speaker} brought back the page on which the answer {value} first appears."
        return blame("answer_retrieved", event, summary, 0.4, cite(event, shown.claim, "mistake", around=at))
    later = (p for p in team.contributions if p.turn > origin.turn and answer.value.lower() in p.lowered)
    reader = next((passage.event for passage in later), answer.event)
    summary = f"{speaker_of(reader)} took {value} from the material of turn {origin.turn}, and it became the answer."
    taken = cite(reader, f"{speaker_of(reader)} settles on {value}.", "mistake", around=answer.value)
    return blame("answer_picked", reader, summary, 0.4, taken, shown)


def _asserted(team: Team, origin: Passage, at: int, answer: str) -> Signal:
    value = f'"{shorten(answer)}"'
    if origin.event.kind != "call" and (stated := conclusion(team, origin)) and stated.value == answer:
        at = stated.at
    citation = cite(origin.event, f"{origin.speaker} is the first to give {value}.", "mistake", around=at)
    if origin.turn == team.brief_turn:
        summary = f"The answer {value} was already in {origin.speaker}'s opening brief, and the team kept it."
        return blame("answer_inherited", origin.event, summary, 0.5, citation)
    summary = f"{origin.speaker} was the first to give the answer {value}"
    if any(not p.own and p.event.role in ("tool", "agent") and p.turn < origin.turn for p in team.passages):
        how = "which appears in no earlier result" if len(answer) > CHANCE_LENGTH else "by reasoning and not by code"
        return blame("answer_inferred", origin.event, f"{summary}, {how}.", 0.5, citation)
    return blame("answer_unsourced", origin.event, f"{summary}, before anything was looked up or run.", 0.6, citation)


def _hollow_check(team: Team, answer: Answer, origin: Passage) -> Iterator[Signal]:
    if team.steps and team.steps[-1].turn >= origin.turn:
        return
    for passage in team.remarks:
        if passage.turn > origin.turn and (at := affirmed(passage.lowered, _APPROVAL)) is not None:
            deed = "approved the answer without running or looking up anything"
            yield remark("hollow_check", passage.event, at, deed, 0.3, "effect")
            return


def _passed_over(team: Team, answer: Answer, expected: str) -> Iterator[Signal]:
    """A result held the expected answer, and the next member to speak went on without it."""
    value = expected.strip().lower()
    if len(value) <= CHANCE_LENGTH or _agrees(answer, expected) or value in team.task:
        return
    results = (p for p in reversed(team.passages) if not p.own and p.event.role in ("tool", "agent"))
    for result in results:
        if (at := mention(result.whole, value)) is None:
            continue
        reader = next((p for p in team.contributions if p.turn > result.turn), None)
        if reader and value not in reader.lowered:
            summary = f'{reader.speaker} passed over "{shorten(expected)}", the expected answer, in turn {result.turn}.'
            shown = cite(result.event, "The expected answer is in this result.", "violated", around=at)
            went_on = cite(reader.event, f"{reader.speaker} goes on without it.", "mistake")
            yield blame("answer_passed_over", reader.event, summary, 0.5, shown, went_on)
        return
