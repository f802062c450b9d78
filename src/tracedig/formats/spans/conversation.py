"""One thread's conversation, rebuilt from requests that each repeat it and from the tool runs between them."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tracedig.formats.spans.payloads import Call, Message
from tracedig.formats.text_calls import find_calls, find_results
from tracedig.formats.values import decoded

Key = tuple[str, ...]
# With no id at all, a result would be paired by order with a call of some other conversation.
NO_CALL = "unknown"


class Conversation:
    """Passes each message to `emit` once, however often it is recorded.

    History is told from news by counting: the third "ls" in a request is new if only two have been seen. So a
    repeated call is never taken for a copy.
    """

    def __init__(self, emit: Callable[[Message], None]) -> None:
        self._emit = emit
        self._seen: Counter[Key] = Counter()
        self._unrequested: Counter[str] = Counter()
        self._to_run: defaultdict[Key, deque[Call]] = defaultdict(deque)
        self._to_answer: defaultdict[Key, deque[Call]] = defaultdict(deque)
        self._latest_with_id: dict[str | None, Call] = {}
        self._run_before_request: dict[str | None, Call] = {}
        self._answered_in_reply: defaultdict[Key, deque[Call]] = defaultdict(deque)
        self._input_captured = False
        self._opening: list[str] = []
        self._last: Message | None = None
        self._last_reply: set[Key] = set()
        self._last_prompt = self._last_reply_text = ""
        self._reply_called = False

    def request(self, messages: list[Message], time: float | None) -> None:
        """Take what is new from the input of a model call."""
        self._answered_in_reply.clear()
        self._input_captured = bool(messages)
        messages = list(_text_results(self._without_scratchpad(messages)))
        last_reply = max((index for index, message in enumerate(messages) if message.role == "agent"), default=-1)
        # What follows the latest reply is news even if history has been trimmed and the counts are off.
        continues = last_reply >= 0 and any(key in self._last_reply for key in _keys(messages[last_reply]))
        opening = next((message.texts for message in messages if message.role == "user"), [])
        if last_reply >= 0 and not continues and opening != self._opening:
            # Another conversation takes over, so the last one's closing calls may never be answered.
            for call in self._to_answer["any",]:
                call.expects_result = False
            self._forget_open_calls()
        elif last_reply >= 0 and not continues and self._last_reply and not messages[last_reply].calls:
            # Some frameworks reword a reply before they send it back.
            self._seen.update(("text", "agent", text.strip()) for text in messages[last_reply].texts)
        self._opening = opening
        met: Counter[Key] = Counter()
        after_news = False
        for index, message in enumerate(messages):
            message.time, message.usage = time, None
            if message.role == "tool":
                if after_news or index > last_reply:
                    self._echoed_result(message, met)
                continue
            news = message if continues and index > last_reply else self._unseen(message, met)
            if news:
                self._add(news)
            if message.role == "agent":
                after_news = news is not None
        self._last_reply = set()

    def reply(self, message: Message) -> None:
        """Add what a model answered, or a result that its provider added."""
        if message.role == "tool":
            if call := self._take(self._to_answer, _result_keys(message), "answered"):
                self._answered_in_reply[_call_key(call)].append(call)
            self._answer(message, call)
            return
        self._last_reply.update(_keys(message))
        if not self._repeats_last_reply(message):
            message.calls = [call for call in message.calls if not self._has_run(call)]
            self._run_before_request.clear()
            self._add(message)
        self._last_reply_text = "".join(message.texts).strip()

    def tool_run(self, ran: Call, result: Message | None, time: float | None) -> None:
        """Join a tool's run to the call that asked for it. `result` is None if the output was not captured."""
        key = _call_key(ran)
        # A span may be named otherwise than the tool that it runs, as in "Tool: search".
        keys = [("id", ran.id or ""), key, ("name", ran.name.lower()), *_arguments_key(key)]
        call = self._take(self._to_run, keys, "executed") or self._take(self._answered_in_reply, [key], "executed")
        if call is None:
            call = ran
            self._unrequested[call.name] += 1
            self._run_before_request[call.id] = call
            if self._last and self._last.role == "agent" and not self._last.calls and not self._last.texts:
                self._last.calls.append(call)
                self._expect(call)
            else:
                self._add(Message("agent", calls=[call], time=time))
        elif call.arguments is None:
            call.arguments = ran.arguments
        call.executed = True
        if result is None:
            call.expects_result = False
        elif not call.answered:
            self._answer(result, call)

    def _repeats_last_reply(self, message: Message) -> bool:
        """Two instrumentations may record one model call side by side: the same ids, and nothing in between."""
        last, ids = self._last, [call.id for call in message.calls]
        if last is None or not (self._input_captured and ids and all(ids)):
            return False
        waiting = [call.id for call in last.calls if not call.executed]
        return ids == waiting and _keys(last) == _keys(message)

    def _has_run(self, call: Call) -> bool:
        """Where clocks are coarse or skewed, a tool's span sorts just before the reply that asked for it."""
        ran = self._run_before_request.pop(call.id, None) if call.id else None
        if ran is None or _call_key(ran) != _call_key(call):
            return False
        self._unrequested[ran.name] = max(self._unrequested[ran.name] - 1, 0)
        return True

    def _add(self, message: Message) -> None:
        if message.role == "agent":
            if self._last and self._last.role != "agent":
                self._forget_open_calls()
            if not message.calls:
                found = [call for text in message.texts for call in find_calls(text.rpartition("</think>")[2])]
                message.calls = [Call(call.tool, call.arguments, in_text=True) for call in found]
            for call in message.calls:
                self._expect(call)
        self._seen.update(("text", message.role, text.strip()) for text in message.texts)
        self._last = message
        self._emit(message)

    def _expect(self, call: Call) -> None:
        self._reply_called = True
        keys = [_call_key(call), *([("id", call.id)] if call.id else [])]
        self._seen.update(keys)
        if call.id:
            self._latest_with_id[call.id] = call
        for key in (*keys, ("name", call.name.lower()), *_arguments_key(keys[0]), ("any",)):
            self._to_run[key].append(call)
            self._to_answer[key].append(call)

    def _forget_open_calls(self) -> None:
        self._to_run.clear()
        self._to_answer.clear()
        self._reply_called = False

    @staticmethod
    def _take(waiting: dict[Key, deque[Call]], keys: list[Key], done: str) -> Call | None:
        for key in keys:
            calls = waiting.get(key)
            while calls:
                if not getattr(call := calls.popleft(), done):
                    return call
        return None

    def _answer(self, result: Message, call: Call | None) -> None:
        if call:
            call.answered, result.answers = True, call
        self._last = result
        self._emit(result)

    def _echoed_result(self, result: Message, met: Counter[Key]) -> None:
        known = self._latest_with_id.get(result.call_id)
        call = self._take(self._to_answer, _result_keys(result)[: 1 if known else None], "answered")
        key = ("result", *result.texts)
        if call or (known and not known.answered):
            self._answer(result, call or known)
        elif not known and not self._reply_called and self._is_new(key, met):
            self._seen[key] += 1
            result.call_id = result.call_id or NO_CALL
            self._answer(result, None)

    def _unseen(self, message: Message, met: Counter[Key]) -> Message | None:
        texts = [text for text in message.texts if self._is_new(("text", message.role, text.strip()), met)]
        calls = [call for call in message.calls if self._is_new_call(call, met)]
        return replace(message, texts=texts, calls=calls) if calls or any(map(str.strip, texts)) else None

    def _is_new_call(self, call: Call, met: Counter[Key]) -> bool:
        new_arguments = self._is_new(_call_key(call), met)
        if (call.id and not self._is_new(("id", call.id), met)) or not new_arguments:
            return False
        if self._unrequested[call.name]:
            # Its tool span came first, and spelled the arguments differently or not at all.
            self._unrequested[call.name] -= 1
            self._seen[_call_key(call)] += 1
            return False
        return True

    def _is_new(self, key: Key, met: Counter[Key]) -> bool:
        met[key] += 1
        return met[key] > self._seen[key]

    def _without_scratchpad(self, messages: list[Message]) -> list[Message]:
        """A ReAct agent sends one prompt that grows by its last reply and the observation."""
        if not messages or messages[-1].role != "user" or len(messages[-1].texts) != 1:
            return messages
        earlier, self._last_prompt = self._last_prompt, messages[-1].texts[0]
        if not earlier or not self._last_reply_text or not self._last_prompt.startswith(earlier):
            return messages
        _, echoed, added = self._last_prompt[len(earlier) :].partition(self._last_reply_text)
        if not echoed:
            return messages
        results = find_results(added.rstrip().removesuffix("Thought:").rstrip())
        return [Message("tool", [result.text]) for result in results] or [Message("user", [added])]


def _text_results(messages: list[Message]) -> Iterator[Message]:
    agent_has_spoken = False
    for message in messages:
        agent_has_spoken = agent_has_spoken or message.role == "agent"
        may_hold_results = agent_has_spoken and message.role in ("user", "tool") and not message.call_id
        results = find_results(message.texts[0]) if may_hold_results and len(message.texts) == 1 else []
        yield from [Message("tool", [result.text], tool=result.tool) for result in results] or [message]


def _keys(message: Message) -> list[Key]:
    return [*(("text", text.strip()) for text in message.texts), *map(_call_key, message.calls)]


def _call_key(call: Call) -> Key:
    return "call", call.name.lower(), json.dumps(decoded(call.arguments) or {}, sort_keys=True, default=str)


def _arguments_key(call_key: Key) -> list[Key]:
    """None for a call without arguments, which is like too many others."""
    return [] if call_key[-1] == "{}" else [("arguments", call_key[-1])]


def _result_keys(result: Message) -> list[Key]:
    return [("id", result.call_id or ""), ("name", result.tool.lower()) if result.tool else ("any",)]
