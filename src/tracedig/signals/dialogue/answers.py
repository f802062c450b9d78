"""What the agent told the user: facts that it had to give and did not, and counts that its own results refute."""

import re
from collections.abc import Iterator
from itertools import islice

from tracedig.report import Citation
from tracedig.signals.dialogue.conversation import MOST_TRACED, Conversation, Message, Sentence, cite_value, sign
from tracedig.signals.dialogue.language import NUMBER, REFUSAL, find_word, is_identifier, listed, name_words, stem
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.signal import Signal

_HOW_MANY = re.compile(r"\bhow many\b|\bnumber of\b")
_HOW_MUCH = re.compile(r"\bhow much\b|\btotal\b|\bsum\b|\bamount\b|\bbalance\b|\bprice\b|\bcost\b")
_ASKING = re.compile(r"\?|\b(?:know|tell me|how much|how many)\b")
_TOTAL = re.compile(r"\btotal|\bsum\b")
_AMOUNT = re.compile(r"[$€£]\d|\d\.\d\d\b")
_COUNT = re.compile(r"(?<![\w.$#-])(\d{1,3})\** (?:[a-z-]+\** ){0,3}?[a-z-]{2,}s\b")
LONGEST_COUNT = 2  # digits
NOUN_REACH = 40


def find(talk: Conversation) -> Iterator[Signal]:
    yield from _miscounts(talk)
    for number, fact in enumerate(talk.reference.must_say[:MOST_TRACED]):
        plain = fact.lower().replace(",", "")
        holders = [message for message in talk.said("agent") if plain in message.text.replace(",", "")]
        if holders and not any(check.endswith(f" {fact}") for check in talk.reference.failed_checks):
            continue
        stated = next(filter(None, (_statement(message, plain) for message in holders)), None)
        if stated:
            yield _not_credited(stated, fact)
            continue
        for signal in (_unsaid(talk, fact), *_trace_fact(talk, fact)):
            signal.facts |= {"departure": f"fact {number}", "fact": listed([fact])}
            yield signal


def _statement(message: Message, plain: str) -> Sentence | None:
    """Where the message gives the fact itself. A small number proves nothing: it could be anything's."""
    if not NUMBER.fullmatch(plain):
        return message.mention([plain])
    figures = (figure for figure in NUMBER.finditer(message.text) if figure[0].replace(",", "") == plain)
    return next((message.at(figure.start()) for figure in figures if len(plain) > LONGEST_COUNT), None)


def _not_credited(stated: Sentence, fact: str) -> Signal:
    summary = f'The grader found "{listed([fact])}" unsaid, yet at turn {stated.turn} the agent said {stated.quoted}'
    signal = sign("answer_not_credited", stated, summary)
    signal.facts["fact"] = listed([fact])
    return signal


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
    if (refusal := _declined(talk, question)) and not (answer and _echoes(answer, question)):
        answer = refusal
    asked = question.cite("The user asks the question.", "violated")
    if answer:
        summary = f"The user had asked {question.quoted}, and at turn {answer.turn} the agent said {answer.quoted}"
        signal = sign("wrong_answer", answer, summary, asked, *source)
    elif replies := _informed_replies(talk, question):
        reply = replies[0 if talk.opened else -1]
        summary = f"The user had asked {question.quoted}, and the agent's reply at turn {reply.turn} leaves it open."
        signal = sign("wrong_answer", reply.opening(), summary, asked, *source, weight=0.3)
    else:
        return
    subject = "count" if is_count else " ".join(name_words(field)) or "answer"
    signal.facts = {"subject": subject, "derived": int(not is_count and not field)}
    yield signal


def _declined(talk: Conversation, question: Sentence) -> Sentence | None:
    reply = talk.next("agent", question.turn)
    return next((s for s in reply.matching(REFUSAL) if _echoes(s, question)), None) if reply else None


def _informed_replies(talk: Conversation, question: Sentence) -> list[Message]:
    """What the agent said after the question, once it had looked something up and until it handed over."""
    looked_up = next((step.turn for step in talk.lookups if not step.failed), 0)
    end = talk.hand_overs[-1].turn if talk.hand_overs else None
    return list(talk.said("agent", after=max(question.turn, looked_up), before=end))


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
    """The user's first question of this kind that no other required fact answers, or else their last."""
    if asking is None:
        return next(filter(None, (message.mention(words, whole=False) for message in talk.said("user"))), None)
    found = (s for message in talk.said("user") for s in message.matching(asking) if _ASKING.search(s.text))
    questions = list(islice(found, MOST_TRACED))
    required = [fact.lower().replace(",", "") for fact in talk.reference.must_say[:MOST_TRACED]]
    given = (_statement(message, fact) for message in talk.said("agent") for fact in required)
    answers = list(islice(filter(None, given), MOST_TRACED))
    still_open = (question for question in questions if not any(_echoes(answer, question) for answer in answers))
    return next(still_open, questions[-1] if questions else None)


def _echoes(answer: Sentence, question: Sentence) -> bool:
    subject = {stem(word) for word in name_words(question.text) if len(word) > 3 and not _HOW_MUCH.match(word)}
    return sum(answer.speaks_of([word]) for word in subject) > 1


def _count_given(talk: Conversation, question: Sentence) -> Sentence | None:
    counted = question.message.text[question.focus : question.start + len(question.text)]
    nouns = [stem(word) for word in name_words(counted)[2:5] if len(word) > 3]
    counts = [sentence for message in talk.said("agent", after=question.turn) for sentence in message.matching(_COUNT)]
    on_subject = (s for s in counts if any(noun in s.message.text[s.focus : s.focus + NOUN_REACH] for noun in nouns))
    answer = next(on_subject, None)
    # The same total may have been given earlier in other words.
    totals = (s for s in counts if answer and _TOTAL.search(s.text) and _figure(s) == _figure(answer))
    return next((s for s in totals if answer and s.turn < answer.turn), answer)


def _figure(count: Sentence) -> str:
    return count.message.text[count.focus : count.focus + 4].split()[0].rstrip("*")


def _answer(talk: Conversation, question: Sentence, words: list[str], *, is_figure: bool) -> Sentence | None:
    """The agent's first word on the subject."""
    replies = _informed_replies(talk, question)
    if words:
        mentions = (message.mention(words, whole=False) for message in replies)
        return next((s for s in mentions if s and "?" not in s.text and (s.negated or NUMBER.search(s.text))), None)
    return _sum_given(talk, question, replies) if is_figure else None


def _sum_given(talk: Conversation, question: Sentence, replies: list[Message]) -> Sentence | None:
    """Where the agent first gave the sum that it stood by: in the question's own words, or after the changes."""
    done = talk.changes[-1].turn if talk.changes else 0
    totals = [
        (sentence, figure[0])
        for message in replies
        for sentence in message.matching(_TOTAL)
        if (figure := NUMBER.search(sentence.text, sentence.focus - sentence.start))
    ]
    echoes = [(sentence, figure) for sentence, figure in totals if _echoes(sentence, question)]
    if echoes:
        return next(sentence for sentence, figure in echoes if figure == echoes[-1][1])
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
