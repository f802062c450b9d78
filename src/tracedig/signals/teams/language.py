"""How team members word things. The phrases are English, and are looked for in lower-cased text."""

import re
from collections.abc import Iterable, Iterator

SENTENCE_REACH = 200
LONGEST_SENTENCE = 500
MOST_MENTIONS = 20

# A sentence with one of these plans, asks or supposes. It does not assert.
UNDECIDED = re.compile(
    r"\b(?:need|let's|let me|please|if|whether|once|must|ensure|will now|we will|i will|i'll|step \d++)\b|\?"
)

_SENTENCE = re.compile(r"(?:[^\n.]++|\.(?! [A-Z]))++")
_WHOLE_NUMBER = re.compile(r"[1-9]\d{3,17}|[1-9]\d{0,2}(?:,\d{3}){1,5}")
_WORD = re.compile(r"[^\W\d_]{4,}")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about above accor after also answe based been befor betwe both could does each find first follo from give
        given have ident into just like make many more most much must need only other over pleas provi relev searc
        shoul some speci such task than that their them then there these they this those under using what when where
        which while will with withi would your""",
    )
)
_NEGATION = re.compile(r"\b(?:not|no|never|without|avoid|instead of|rather than)\b|n't")


def topic_words(text: str) -> set[str]:
    """The words that say what a text is about, cut short so that their inflections match."""
    return {word[:5] for word in _WORD.findall(text.lower())} - _COMMON


def share_of(words: set[str], among: set[str]) -> float:
    return len(words & among) / len(words) if words else 0.0


def sentences(text: str, limit: int) -> list[tuple[int, int]]:
    """Where each sentence before `limit` starts and ends. A very long one is cut short."""
    spans = (sentence.span() for sentence in _SENTENCE.finditer(text, 0, limit))
    return [(start, min(end, start + LONGEST_SENTENCE)) for start, end in spans]


def earliest(text: str, phrases: Iterable[str]) -> int | None:
    """The offset of the first of these phrases."""
    return min((at for phrase in phrases if (at := text.find(phrase)) >= 0), default=None)


def affirmed(text: str, phrases: Iterable[str]) -> int | None:
    """The offset of the first of these phrases that its own clause does not deny."""
    found = (at for phrase in phrases if phrase in text for at in _offsets(text, phrase))
    return min((at for at in found if not _NEGATION.search(clause_before(text, at))), default=None)


def clause_before(text: str, at: int) -> str:
    floor = max(at - SENTENCE_REACH, 0)
    return text[max(floor, *(text.rfind(mark, floor, at) + 1 for mark in ("\n", ". ", ", "))) : at]


def spellings(value: str) -> tuple[str, ...]:
    """12000 is also 12,000."""
    if not _WHOLE_NUMBER.fullmatch(value):
        return (value,)
    digits = value.replace(",", "")
    return digits, f"{int(digits):,}"


def mention(text: str, value: str) -> int | None:
    """The offset of `value` as a whole word or number: 12 is not in 112, 12.5 or 12,000."""
    return min((at for form in spellings(value) if (at := _standing_alone(text, form)) is not None), default=None)


def _standing_alone(text: str, value: str) -> int | None:
    for at in _offsets(text, value):
        before, after = text[max(at - 2, 0) : at], text[at + len(value) : at + len(value) + 2]
        if not _runs_on(before[::-1]) and not _runs_on(after):
            return at
    return None


def _runs_on(beside: str) -> bool:
    return beside[:1].isalnum() or (beside[:1] in (".", ",") and beside[1:].isdigit())


def _offsets(text: str, phrase: str) -> Iterator[int]:
    at = -1
    for _ in range(MOST_MENTIONS):
        if (at := text.find(phrase, at + 1)) < 0:
            return
        yield at
