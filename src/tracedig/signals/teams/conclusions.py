"""Reads the answer out of what a team said."""

import re
from itertools import islice

from msgspec import Struct

from tracedig.signals.teams.language import LONGEST_SENTENCE, UNDECIDED, mention, sentences, topic_words
from tracedig.signals.teams.team import Passage, Team
from tracedig.trace import Event

CLOSING_REMARKS = 8
LONGEST_VALUE = 120
# A sentence that takes up this many of the task's words, and adds a value, answers it.
ECHOED_WORDS = 3

_DECLARED = re.compile(r"FINAL ANSWER:[ \t]*+([^\n]+)")
_LINK = re.compile(r" (?:is|are|was|were|be|as|says?)\b|:(?![^\s*])")
_CONCLUDING = re.compile(r"\b(?:answer|result|therefore|thus|hence|conclusion|final|total|output)")
_EMPHASISED = (re.compile(r"\*\*([^*\n]{1,120}+)(?<!:)\*\*(?!:)"), re.compile(r'["“`]([^"”`\n]{1,120}+)["”`]'))
_NUMBER = re.compile(r"(?<![\w.])((?:[A-Z][a-z]{2,8} \d\d?, )?\d++(?:[.,:/]\d++)*+)(?![\w)])")
_NAME = re.compile(r"^ ([A-Z][a-z]++(?:,? [A-Z][a-z]++)*+)\W*+$")
_LIST_MARK = re.compile(r"[\s#>-]*+(?:\d++\. )?")
_NEXT_LINE = re.compile(r"(?:\s|```(?:[a-z]++\n)?)*+([^\n]{1,120})")


class Answer(Struct):
    event: Event
    value: str
    at: int


def final_answer(team: Team) -> Answer | None:
    """The answer that the run declared, or else the last one that a member stated or that code printed."""
    for passage in reversed(team.passages[-2:]):
        text = passage.event.text
        if (at := text.rfind("FINAL ANSWER:")) >= 0 and (declared := _DECLARED.match(text, at)):
            return Answer(passage.event, declared[1].strip()[:LONGEST_VALUE], at)
    printed = _printed(team)
    since = printed.event.turn if printed else team.orders[-1].turn if team.orders else team.passages[0].turn
    closing = islice((passage for passage in reversed(team.remarks) if passage.turn > since), CLOSING_REMARKS)
    return next(filter(None, (conclusion(team, passage) for passage in closing)), printed)


def conclusion(team: Team, passage: Passage) -> Answer | None:
    """The last sentence of a message that gives the task an answer."""
    text = passage.event.text
    for start, end in reversed(sentences(text, len(passage.lowered))):
        link = _LINK.search(text, start, end)
        if link is None or UNDECIDED.search(words := text[start:end].lower()):
            continue
        if not _CONCLUDING.search(words) and len(topic_words(words) & team.topic) < ECHOED_WORDS:
            continue
        value = _new_value(team, text[link.end() : end], (*_EMPHASISED, _NUMBER, _NAME))
        if value := value or _announced_value(team, text, words, end):
            return Answer(passage.event, value, start)
    return None


def _printed(team: Team) -> Answer | None:
    """The number at the very end of the last output."""
    result = team.executions[-1].result if team.executions else None
    if result is None or result.status == "failed":
        return None
    text = result.text.rstrip()
    value = "".join(text[-LONGEST_VALUE:].split()[-1:])
    return Answer(result, value, len(text) - len(value)) if _NUMBER.fullmatch(value) else None


def _announced_value(team: Team, text: str, sentence: str, end: int) -> str | None:
    """What stands on the next line, after "The result is:"."""
    if not sentence.rstrip().endswith((" is:", " are:", " be:", " was:", "conclusion:", "format:")):
        return None
    if not (line := _NEXT_LINE.match(text, end, end + LONGEST_SENTENCE)):
        return None
    entry = _LIST_MARK.sub("", line[1], count=1)
    return _new_value(team, entry, _EMPHASISED) or (None if ":" in entry else entry.strip(" *.`") or None)


def _new_value(team: Team, text: str, shapes: tuple[re.Pattern[str], ...]) -> str | None:
    values = (value.strip(' ."*') for shape in shapes for value in shape.findall(text))
    return next((value for value in values if value and mention(team.task, value.lower()) is None), None)
