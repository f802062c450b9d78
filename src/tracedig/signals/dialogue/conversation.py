"""A run seen as a conversation between a user and an agent that keeps records for them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tracedig.report import Citation, Part
from tracedig.signals.dialogue.language import COURTESY, NEGATION, find_word, is_identifier, shorten
from tracedig.signals.dialogue.records import Records
from tracedig.signals.run import Run, Step
from tracedig.signals.signal import QUOTE_LENGTH, Signal, cite
from tracedig.trace import Event, Reference, Role

# Following a finding back costs a pass over the run, so only this many of a kind are followed.
MOST_TRACED = 8
MOST_PEERS = 20
LONGEST_MESSAGE = 10_000
MOST_COURTESIES = 4
LONGEST_COURTESY = 90
NEGATION_REACH = 50
FIELD_REACH = 40
_BULLET = re.compile(r" {0,8}(?:[-•*]|\d\d?[.)]) ")
_NEW_THOUGHT = re.compile(r", (?=(?:so|but|could|can|please|i|let)\b)")
_CLAUSE_END = re.compile(r"; |, (?:so|but) ")
_SENTENCE_END = re.compile(r'[.!?]"?,?\s|\n|\\n')


class Message:
    """What the user or the agent said in one turn. `text` is in lower case, with the offsets of the original."""

    def __init__(self, event: Event) -> None:
        self.event, self.turn, self.role = event, event.turn, event.role
        # The dotted capital I is the one letter that grows when it is lowered.
        self.text = event.text[:LONGEST_MESSAGE].replace("İ", "i").lower()

    @cached_property
    def _breaks(self) -> list[int]:
        return [0, *(end.end() for end in _SENTENCE_END.finditer(self.text)), len(self.text) + 1]

    def at(self, offset: int) -> "Sentence":
        place = bisect_right(self._breaks, offset)
        start, end = self._breaks[place - 1 : place + 1]
        return Sentence(self, start, offset, self.text[start:end])

    def opening(self) -> "Sentence":
        """The message from its first sentence of substance, for when no one sentence is the telling one."""
        sentences = (self.at(start) for start in self._breaks[:-1][:MOST_COURTESIES])
        start = next((s.start for s in sentences if len(s.text) > LONGEST_COURTESY or not COURTESY.match(s.text)), 0)
        return Sentence(self, start, start, self.text[start:])

    def matching(self, pattern: re.Pattern[str]) -> Iterator["Sentence"]:
        return (self.at(match.start()) for match in pattern.finditer(self.text))

    def mention(self, words: Iterable[str], *, whole: bool = True) -> "Sentence | None":
        """The sentence with the first of `words` that the message holds."""
        return next((self.at(at) for word in words if (at := find_word(self.text, word, whole=whole)) >= 0), None)


class Sentence(NamedTuple):
    message: Message
    start: int
    focus: int  # the offset of the words that it was found by
    text: str

    @property
    def turn(self) -> int:
        return self.message.turn

    @property
    def negated(self) -> bool:
        before = self.message.text[max(self.start, self.focus - NEGATION_REACH) : self.focus]
        return bool(NEGATION.search(_NEW_THOUGHT.split(before)[-1]))

    @property
    def quoted(self) -> str:
        excerpt = self._excerpt(80)
        skipped = self.message.event.text.find(excerpt, self.start) > self.start + _indent(self.text)
        return f'"{"…" if skipped else ""}{shorten(excerpt)}"'

    @property
    def clause(self) -> "Sentence":
        """The part of the sentence that holds the focus, where "so" or "but" starts another thought."""
        focus = self.focus - self.start
        marks = [mark.start() for mark in _CLAUSE_END.finditer(self.text)]
        start = max((mark for mark in marks if mark <= focus), default=0)
        end = min((mark for mark in marks if mark > focus), default=len(self.text))
        return Sentence(self.message, self.start + start, self.focus, self.text[start:end])

    @property
    def is_listed(self) -> bool:
        """Whether it stands on a bulleted or numbered line."""
        text = self.message.text
        return bool(_BULLET.match(text, text.rfind("\n", 0, self.focus) + 1))

    def speaks_of(self, stems: Iterable[str]) -> bool:
        return any(find_word(self.text, word, whole=False) >= 0 for word in stems)

    def cite(self, claim: str, part: Part) -> Citation:
        return Citation(self.turn, self._excerpt(QUOTE_LENGTH // 2), claim, part)

    def _excerpt(self, lead: int) -> str:
        source, start, end = self.message.event.text, self.start, self.start + len(self.text)
        if self.text.rstrip("*\n ").endswith(":"):
            end = len(source)  # it only announces what follows
        if self.focus - start > lead and len(self.text) > 2 * lead:
            start = source.find(" ", self.focus - lead, self.focus) + 1 or self.focus
        if end - start > QUOTE_LENGTH:
            end = max(source.rfind(" ", start, start + QUOTE_LENGTH), start + QUOTE_LENGTH * 3 // 4)
        return source[start:end].strip().removesuffix("\\n")


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


class Conversation:
    def __init__(self, run: Run) -> None:
        trace = run.trace
        spoken = [e for e in trace.events if e.kind == "text" and e.thread is None and e.text.strip()]
        self.messages = [Message(event) for event in spoken if event.role in ("user", "agent")]
        self.instructions = [Message(event) for event in spoken if event.role == "system"][:1]
        self.policy = (trace.policy or "").lower() or "".join(message.text for message in self.instructions)
        self.reference = trace.reference or Reference()
        self.scenario = (self.reference.scenario or "").lower()
        self.stopped_by = trace.stopped_by
        self.steps = [step for step in run.steps if step.thread is None]
        own = [step for step in self.steps if step.call.role != "user"]
        self.lookups = [step for step in own if step.kind in ("read", "search", "other")]
        self.attempts = [step for step in own if step.kind == "act"]
        self.changes = [step for step in self.attempts if not step.failed]
        self.hand_overs = [step for step in own if step.kind == "escalate" and not step.failed]
        self.user_acts = any(step.call.role == "user" and step.kind == "act" for step in self.steps)
        self.records = Records([step.result for step in own if step.result and not step.failed])
        self._turns = [message.turn for message in self.messages]

    @cached_property
    def opened(self) -> dict[str, Step]:
        """The identifiers that the agent looked up with success, each with its first lookup."""
        found = (step for step in reversed(self.lookups) if not step.failed)
        return {value: step for step in found for value in identifiers(step.call.arguments)}

    @cached_property
    def must_confirm(self) -> bool:
        """Whether the policy asks for the user's confirmation before any change."""
        rules = _SENTENCE_END.split(self.policy)
        return any("confirm" in rule and "before" in rule and find_word(rule, "any") >= 0 for rule in rules)

    def record_of(self, arguments: dict[str, Any] | None) -> str:
        """The identifier of the record that a call acts on, if it names one."""
        keys = {name: value for name, value in (arguments or {}).items() if name.lower().endswith("id")}
        named = identifiers(keys) or identifiers(arguments)
        opened = [value for value in named if value in self.opened]
        return max(opened, key=lambda value: self.opened[value].turn) if opened else next(iter(named), "")

    def said(self, role: Role | None = None, *, after: int = 0, before: int | None = None) -> Iterator[Message]:
        end = len(self._turns) if before is None else bisect_left(self._turns, before)
        span = (self.messages[place] for place in range(bisect_right(self._turns, after), end))
        return (message for message in span if role in (None, message.role))

    def next(self, role: Role, after: int) -> Message | None:
        return next(self.said(role, after=after), None)

    def last(self, role: Role, before: int | None = None) -> Message | None:
        end = len(self._turns) if before is None else bisect_left(self._turns, before)
        return next((self.messages[at] for at in range(end - 1, -1, -1) if self.messages[at].role == role), None)

    def others_than(self, record: str) -> list[str]:
        """The other records that were listed with this one, as they read in a message."""
        listing = self.records.listed_with(record) if record else None
        return [peer.lower() for peer in listing[1][:MOST_PEERS] if peer != record] if listing else []

    def proposal_for(self, step: Step) -> Message | None:
        """The agent's message that the user answered just before this call."""
        answer = self.last("user", step.turn)
        return answer and self.last("agent", answer.turn)


_conversations: WeakKeyDictionary[Run, Conversation | None] = WeakKeyDictionary()


def conversation_of(run: Run) -> Conversation | None:
    """None for any other kind of run: work on files, a team of agents, or a chat without tools."""
    if run not in _conversations:
        _conversations[run] = Conversation(run) if _serves_a_user(run) else None
    return _conversations[run]


def _serves_a_user(run: Run) -> bool:
    own = (step for step in run.steps if step.call.role != "user")
    if any(step.call.command or step.call.paths or step.kind in ("edit", "browse", "delegate") for step in own):
        return False
    events, reference = run.trace.events, run.trace.reference
    if len({event.speaker for event in events if event.role == "agent" and event.speaker}) > 1:
        return False
    user_turns = len({event.turn for event in events if event.role == "user" and event.kind == "text"})
    graded = reference is not None and bool(reference.actions or reference.must_say)
    acts = any(step.kind == "act" for step in run.steps)
    return user_turns > 0 and (graded or acts or (user_turns > 1 and bool(run.steps)))


def identifiers(arguments: dict[str, Any] | None) -> list[str]:
    return [value for value in (arguments or {}).values() if is_identifier(value)]


def tool_of(step: Step) -> str:
    return step.call.tool or "a tool"


def on(record: str) -> str:
    return f" on {record}" if record else ""


def sign(kind: str, sentence: Sentence, summary: str, *support: Citation, weight: float = 0.7) -> Signal:
    """A finding whose mistake is `sentence`."""
    citations = [sentence.cite(summary, "mistake"), *support]
    return Signal(kind=kind, turn=sentence.turn, summary=summary, weight=weight, citations=citations)


def cite_value(event: Event, claim: str, part: Part, value: str) -> Citation:
    """Quote JSON from the field that holds `value`, so that the value shows however short the quote is cut."""
    at = event.text.find(value) if value else -1
    if at < 0:
        return cite(event, claim, part)
    floor = max(at - FIELD_REACH, 0)
    start = max(event.text.rfind("{", floor, at), event.text.rfind(",", floor, at) + 1, floor)
    if start == floor and floor:
        start = event.text.find(" ", floor, at) + 1 or floor  # in prose, not from the middle of a word
    return Citation(event.turn, event.text[start : start + QUOTE_LENGTH].strip(), claim, part)


def cite_call(step: Step, claim: str, part: Part, value: str = "") -> Citation:
    return cite_value(step.call, claim, part, value if len(step.call.text) > QUOTE_LENGTH else "")


def cite_result(step: Step, claim: str, part: Part) -> list[Citation]:
    return [cite(step.result, claim, part)] if step.result and step.result.text.strip() else []


def error_of(step: Step) -> str:
    return f'"{shorten(step.result.text if step.result else "", 90)}"'
