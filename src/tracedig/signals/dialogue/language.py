"""The English of asking, agreeing, refusing and reporting. Every pattern expects lower-case text."""

import re
from functools import lru_cache

ASSENT = re.compile(
    r"\b(?:yes|yep|yeah|yup|sure|ok|okay|confirm|proceed|go ahead|go with|go for|do (?:it|that|so)|please do|correct"
    r"|agree|approve|let.s|(?:sounds|looks) (?:good|great|fine|right)|that works|that.s (?:fine|right|perfect))"
)
GO_AHEAD = re.compile(r"\b(?:go ahead|please proceed|i confirm|yes,? please|yes,? proceed|let.s (?:do|proceed))")
ASKS_TO_CONFIRM = re.compile(r"\b(?:confirm|proceed|would you like|shall i|should i|do you want|go ahead)")
NEGATION = re.compile(r"\b(?:not|no|never|cannot|unable|without|except|neither|none)\b|n['’]t\b")
REFUSAL = re.compile(
    r"\b(?:cannot|can['’]t|unable to|not able to|won['’]t be able|no longer be|can no longer|unrelated"
    r"|(?:not|n['’]t) (?:be )?(?:possible|allowed|permitted|eligible|supported|related|qualify|allow|see|find|on file))"
)
NOT_FOUND = re.compile(r"(?:not|n['’]t|unable to) (?:see|find|locate)\b")
# A refusal whose subject is whatever was just asked for.
BARE_REFUSAL = re.compile(r"\b(?:it|this|that|which|they) (?:cannot|can['’]t|(?:is|are) not (?:possible|allowed))")
WITHDRAWAL = re.compile(
    r"\b(?:(?:do not|don['’]t|no longer) (?:want|wish|change|cancel|bother)\b(?! to (?:share|give|say|reveal|provide))"
    r"|no need|never mind|forget (?:about|it)|hold off"
    r"|(?:just|please|i['’]ll|i will|let['’]s|rather) (?:keep|leave|skip)|not to (?:proceed|change))"
)
OBJECTION = re.compile(
    r"\b(?:i only (?:wanted|asked|meant)|not what i (?:asked|wanted|meant)|i (?:did not|didn['’]t|never) "
    r"(?:ask|agree|approve|authori[sz]e|want|mean)|i (?:do not|don['’]t) want it"
    r"|you (?:were supposed|made a mistake))"
)
DONE = re.compile(
    r"\b(?:(?:has|have) (?:now |all |both )?been (?:successfully )?\w+ed|successfully \w+ed"
    r"|i(?:['’]ve| have)? (?:now )?(?:processed|submitted|completed))\b"
)
CHANGED = re.compile(
    r"\b(?:i(?:['’]ve| have) (?:now |just |successfully )?|(?:has|have) (?:now been|been successfully) )"
    r"(?:updated|changed|modified|cancell?ed|booked|processed|submitted|issued|refunded|added|removed|renewed)\b"
)
LOOK_IT_UP = re.compile(r"\b(?:look (?:\w+ ){0,2}up|on file|(?:in|from|on) my (?:\w+ )?(?:profile|account|history))")
LACKS = re.compile(
    r"\b(?:(?:do not|don['’]t) (?:have|know|remember|recall)|can(?:no|['’])t (?:find|remember|recall)|forgot|lost) "
    r"(?:[\w'’]+ ){0,4}?(?:id|number|code|reference)s?\b"
)
COURTESY = re.compile(
    r"\W*(?:message\W+)?(?:thanks?\b|hi\b|hello|great\b|perfect|sure\W*$|alright\W*$|of course|no problem|understood"
    r"|i (?:understand|apologi[sz]e|appreciate)|i['’]m sorry|you['’]re (?:very )?welcome|$)"
)
ENTITLED = re.compile(r"\b(?:eligible|entitled|qualif)")
REASON = re.compile(r"\b(?:since|because|as an?|given|due to)\b")
EXAMPLE = re.compile(r"\b(?:for example|for instance|e\.g|such as)\b")
OUTAGE = re.compile(
    r"\b(?:timed? ?out|service unavailable|temporarily|rate limit|internal (?:server )?error|try again)"
)
PERMISSION = re.compile(r"\b(?:eligible|qualif|i can|i will|i['’]ll|we can|you can|can be|will be|possible)")
LIMIT = re.compile(r"\b(?:only|cannot|must not|do not|never)\b")
TOO_LATE = re.compile(r"\b(?:already|no longer|locked|only once)\b")
REGRET = re.compile(r"\b(?:unfortunately|sorry|afraid|apolog)")
IDENTITY = re.compile(
    r"\b(?:authenticat|identity|identify (?:the|your?)|verify (?:the user|you)|(?:user|customer|member) id)"
)
CONDITION = re.compile(r"\b(?:if|once|after|when|before|until|unless|will|would)\b")
HAND_OVER = re.compile(
    r"\b(?:human|supervisor|manager|representative|real person|someone (?:else|real)|transfer|escalat)"
)
STILL_BROKEN = re.compile(r"\bstill (?:\w+ ){0,2}(?:not|no|can['’]t|cannot|unable|isn['’]t|doesn['’]t|won['’]t|slow)\b")
NUMBER = re.compile(r"(?<![\w.])\d[\d,]{0,20}(?:\.\d{1,6})?(?!\w)")

# These say that something changes, but not what: the rest of the tool's name does.
_VAGUE_VERB = re.compile(
    "add|apply|change|create|disable|do|edit|enable|grant|issue|make|modify|process|put|send|set|submit|toggle|update"
)
_VAGUE_NOUN = re.compile("details?|info|mode|options?|preferences?|request|settings?|status")
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_SUFFIXES = ("ations", "ation", "ments", "ment", "ages", "age", "ing", "ed", "es", "s", "e", "y")
_IDENTIFIER = re.compile(r"(?=\S{0,63}\d)[\w#@.-]{4,64}|[A-Z]{5,12}")
_HEADING = re.compile(r"^(?:#+ |message: ?)")
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\d\S*|\d+\.\d+")


def is_identifier(value: object) -> bool:
    return isinstance(value, str) and bool(_IDENTIFIER.fullmatch(value)) and not _DATE_OR_AMOUNT.fullmatch(value)


def is_quantity(value: str) -> bool:
    """A figure that is worked out, as against one that names something."""
    return bool(NUMBER.fullmatch(value)) and not (is_identifier(value) and len(value) > 4)


def name_words(name: str) -> list[str]:
    """The words in the name of a tool or field."""
    return [word.lower() for word in _NAME_WORDS.findall(name[-200:])]


def stem(word: str) -> str:
    root = next((word[: -len(end)] for end in _SUFFIXES if word.endswith(end) and len(word) - len(end) >= 3), word)
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


@lru_cache(maxsize=512)
def topic_of(tool: str) -> str:
    """The start of the word by which people speak of what a tool does: "renew" for renew_loan, "pin" for set_pin."""
    words = name_words(tool.rpartition("__")[2]) or [tool.lower()]
    nouns = [word for word in words if not _VAGUE_NOUN.fullmatch(word)]
    return stem(nouns[-1] if _VAGUE_VERB.fullmatch(words[0]) else words[0])


def find_word(text: str, word: str, *, whole: bool = True) -> int:
    """Where `word` stands in `text`, or else -1. Unless `whole`, it may be the start of a longer word."""
    at = text.find(word) if word else -1
    while at >= 0:
        end = at + len(word)
        starts = not (at and word[0].isalnum() and text[at - 1].isalnum())
        if starts and not (whole and text[end : end + 1].isalnum()):
            return at
        at = text.find(word, end)
    return -1


def shorten(text: str, length: int = 160) -> str:
    """`text` on one line, fit to stand inside a sentence of ours."""
    line = " ".join(text[: 4 * length].replace("**", "").replace('\\"', "").split()).replace('"', "").strip("-*•{}, ")
    line = _HEADING.sub("", line)
    return line if len(line) <= length else line[:length].rsplit(" ", 1)[0] + "…"


def closed(sentence: str) -> str:
    return sentence if sentence.endswith((".", '."', '?"', '!"')) else f"{sentence}."


def listed(values: list[str], most: int = 3) -> str:
    return _joined([shorten(value, 40) or "nothing" for value in values[:most]], len(values))


def as_values(values: list[str], most: int = 3) -> str:
    """Like `listed`, with phrases in quotes so that they do not run into the sentence."""
    shown = (listed([value]) for value in values[:most])
    return _joined([f'"{value}"' if " " in value else value for value in shown], len(values))


def _joined(shown: list[str], total: int) -> str:
    if total > len(shown):
        shown = [*shown, f"{total - len(shown)} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
