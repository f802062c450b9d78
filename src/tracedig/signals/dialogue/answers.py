"""What the agent told the user: facts that it had to give and did not, and counts that its own results refute."""

import re
from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.dialogue.conversation import MOST_TRACED, Conversation, Sentence, cite_value, sign
from tracedig.signals.dialogue.language import NUMBER, find_word, is_identifier, listed, name_words, stem
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.signal import Signal

_HOW_MANY = re.compile(r"\bhow many\b|\bnumber of\b")
_HOW_MUCH = re.compile(r"\bhow much\b|\btotal\b|\bsum\b|\bamount\b|\bbalance\b|\bprice\b|\bcost\b")
_TOTAL = re.compile(r"\btotal|\bsum\b")
_AMOUNT = re.compile(r"[$€£]\d|\d\.\d\d\b")
_COUNT = re.compile(r"(?<![\w.$#-])(\d{1,3})\** (?:[a-z-]+\** ){0,3}?[a-z-]{2,}s\b")
LONGEST_COUNT = 2  # digits
NOUN_REACH = 40


def find(talk: Conversation) -> Iterator[Signal]:
    yield from _miscounts(talk)
    for number, fact in enumerate(talk.reference.must_say[:MOST_TRACED]):
        plain = fact.lower().replace(",", "")
        if not any(plain in message.text.replace(",", "") for message in talk.said("agent")):
            facts: dict[str, str | int] = {"departure": f"fact {number}", "fact": listed([fact])}
            for signal in (_unsaid(talk, fact), *_trace_fact(talk, fact)):
                signal.facts |= facts
                yield signal


def _unsaid(talk: Conversation, fact: str) -> Signal:
    end = talk.last("agent") or talk.messages[-1]
    summary = f'The reference requires the agent to say "{listed([fact])}", and it never did.'
    citations = [end.opening().cite("The conversation ends without it.", "background")]
    return Signal(
        kind="unsaid_fact",
        turn=end.turn,
        summary=summary,
        weight=0.6,
        harm="unmet_request",
        certainty=0.8,
        citations=citations,
    )


def _trace_fact(talk: Conversation, fact: str) -> Iterator[Signal]:
    is_count = fact.isdecimal() and len(fact) <= LONGEST_COUNT
    field, source = ("", []) if is_count else _field_holding(talk, fact)
    is_figure = bool(NUMBER.fullmatch(fact)) and not (field and is_identifier(fact))
    words = [stem(word) for word in name_words(field) if len(word) > 2]
    question = _question(talk, _HOW_MANY if is_count else _HOW_MUCH if is_figure else None, words)
    if question is None:
        yield from _never_asked(talk, fact, source)
        return
    answer = _count_given(talk, question) if is_count else _answer(talk, question, words, is_figure=is_figure)
    if answer:
        summary = f"To the user's {question.quoted} the agent answered at turn {answer.turn}: {answer.quoted}"
        signal = sign("wrong_answer", answer, summary, question.cite("The user asks.", "violated"), *source)
        subject = "count" if is_count else " ".join(name_words(field)) or "total"
        signal.facts = {"subject": subject, "derived": int(not is_count and not field)}
        yield signal


def _never_asked(talk: Conversation, fact: str, source: list[Citation]) -> Iterator[Signal]:
    """It would have been due when the agent reported on what it had looked up."""
    first_change = talk.changes[0].turn if talk.changes else None
    lookups = [s.turn for s in talk.lookups if not s.failed and (first_change is None or s.turn < first_change)]
    due = talk.next("agent", source[0].turn if source else max(lookups, default=0))
    if due:
        summary = f'The agent left "{listed([fact])}" out at turn {due.turn}, but the user never asked for it.'
        signal = sign("question_never_asked", due.opening(), summary, *source)
        signal.facts["derived"] = 1
        yield signal


def _field_holding(talk: Conversation, fact: str) -> tuple[str, list[Citation]]:
    """The name of the field in which a tool gave the fact. A fact that no tool gave had to be worked out."""
    source = talk.records.source(fact)
    entries = talk.records.entries(source)[:1] if source else []
    field = next((name for entry in entries for name, value in leaves(entry.fields) if value == fact), "")
    if source is None or not field:
        return "", []
    return field, [cite_value(source, f"A tool result gives {field} {listed([fact])}.", "violated", fact)]


def _question(talk: Conversation, asking: re.Pattern[str] | None, words: list[str]) -> Sentence | None:
    for message in talk.said("user"):
        if question := next(message.matching(asking), None) if asking else message.mention(words, whole=False):
            return question
    return None


def _count_given(talk: Conversation, question: Sentence) -> Sentence | None:
    counted = question.message.text[question.focus : question.start + len(question.text)]
    nouns = [stem(word) for word in name_words(counted)[2:5] if len(word) > 3]
    counts = (sentence for message in talk.said("agent", after=question.turn) for sentence in message.matching(_COUNT))
    return next(
        (s for s in counts if any(noun in s.message.text[s.focus : s.focus + NOUN_REACH] for noun in nouns)), None
    )


def _answer(talk: Conversation, question: Sentence, words: list[str], *, is_figure: bool) -> Sentence | None:
    """The agent's first word on the subject once it had looked something up; for a sum, once the changes were made."""
    looked_up = next((step.turn for step in talk.lookups if not step.failed), 0)
    replies = list(talk.said("agent", after=max(question.turn, looked_up)))
    if words:
        mentions = (message.mention(words, whole=False) for message in replies)
        return next((s for s in mentions if s and "?" not in s.text and (s.negated or NUMBER.search(s.text))), None)
    if not is_figure:
        return None
    done = talk.changes[-1].turn if talk.changes else 0
    totals = [
        (sentence, figure[0])
        for message in replies
        for sentence in message.matching(_TOTAL)
        if (figure := NUMBER.search(sentence.text, sentence.focus - sentence.start))
    ]
    final = [figure for sentence, figure in totals if sentence.turn > done]
    if final:
        return next(sentence for sentence, figure in totals if figure == final[-1])
    figures = (s for message in replies if message.turn > done for s in message.matching(_AMOUNT))
    return next(figures, None) or next((sentence for sentence, _ in totals), None)


def _miscounts(talk: Conversation) -> Iterator[Signal]:
    """The user asks how many are, say, "free", and the listed objects have a yes-or-no field of that name."""
    questions = [s for message in talk.said("user") for s in message.matching(_HOW_MANY)][:1]
    answer = _count_given(talk, questions[0]) if questions else None
    said = _COUNT.match(answer.message.text, answer.focus) if answer else None
    if answer is None or said is None:
        return
    results = [result for result in talk.records.results if result.turn < answer.turn][-MOST_TRACED:]
    counts = [
        (sum(peer.get(flag) is True for peer in entry.peers), entry, flag)
        for result in results
        for entry in talk.records.entries(result)
        if entry.peers and entry.fields is entry.peers[0]
        for flag, held in entry.fields.items()
        if isinstance(held, bool) and find_word(answer.text, flag.lower()) >= 0
    ]
    if counts and all(count != int(said[1]) for count, _, _ in counts):
        count, entry, flag = counts[-1]
        truth = f"{count} of the {len(entry.peers)} entries at turn {entry.result.turn} are marked {flag}"
        summary = f"At turn {answer.turn} the agent said {answer.quoted}, but {truth}."
        signal = sign("miscount", answer, summary, cite_value(entry.result, f"{truth}.", "violated", flag))
        signal.harm, signal.certainty, signal.facts = "unmet_request", 0.8, {"flag": flag}
        yield signal
