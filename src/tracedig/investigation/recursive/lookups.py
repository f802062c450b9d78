"""The data that the REPL holds, and its helpers that need no model."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import re2

from tracedig.investigation.case import Case
from tracedig.investigation.model.briefing import reference_notes
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm.request import encodable
from tracedig.signals.run import TurnKey
from tracedig.tokens import BYTES_PER_TOKEN

SHOWN_CHARS = 8_000
MOST_MATCHES, AROUND_MATCH = 1_000, 80


class Lookups:
    """Looks into the turns of one investigation. Arguments come from model-written code, so errors say what to do."""

    def __init__(self, transcript: Transcript, keys: Sequence[TurnKey]) -> None:
        self.transcript = transcript
        self.keys = keys
        self._held = set(keys)
        self._turns = [self._turn(key) for key in keys]

    def variables(self, case: Case) -> dict[str, Any]:
        trace = case.run.trace
        signals = [signal for signal in case.artifacts.signals if (signal.thread, signal.turn) in self._held]
        texts = {
            "task": trace.task,
            "policy": trace.policy or next((event.text for event in trace.events if event.role == "system"), ""),
            "patch": trace.patch or "",
            "reference": "\n".join(reference_notes(trace)),
        }
        return {
            "turns": self._turns,
            "signals": [
                {"kind": s.kind, "turn": s.turn, "thread": s.thread, "summary": encodable(s.summary)} for s in signals
            ],
            **{name: encodable(text) for name, text in texts.items()},
        }

    def span(self, first: int, last: int | None, thread: str | None) -> list[TurnKey]:
        keys = self.transcript.span(first, first if last is None else last, thread)
        if held := [key for key in keys if key in self._held]:
            return held
        raise ValueError(f"this investigation holds no such turns (first={first}, last={last}, thread={thread!r})")

    def show(self, first: int, last: int | None = None, thread: str | None = None, chars: int = SHOWN_CHARS) -> str:
        keys = self.span(first, last, thread)
        tokens = int(chars / BYTES_PER_TOKEN)
        return encodable(self.transcript.fit(keys, tokens, most_detail=chars).text)

    def search(self, regex: str, limit: int = 30) -> list[dict[str, Any]]:
        options = re2.Options()
        options.log_errors = False
        try:
            pattern = re2.compile(f"(?m){regex}", options)
        except re2.error as error:
            raise ValueError(f"search takes RE2 syntax, with no lookaround or backreference: {error}") from None
        matches = ((turn, found) for turn in self._turns if (found := pattern.search(turn["text"])))
        return [_match(turn, found.start()) for turn, found in islice(matches, max(min(limit, MOST_MATCHES), 0))]

    def _turn(self, key: TurnKey) -> dict[str, Any]:
        events = self.transcript.events(key)
        return {
            "turn": key[1],
            "thread": key[0],
            "role": events[0].role,
            "speaker": events[0].speaker,
            "text": encodable("\n".join(event.text for event in events)),
            "tools": [event.tool for event in events if event.kind == "call"],
            "failed": any(event.status == "failed" for event in events),
        }


def _match(turn: dict[str, Any], at: int) -> dict[str, Any]:
    excerpt = turn["text"][max(at - AROUND_MATCH, 0) : at + 2 * AROUND_MATCH]
    return {"turn": turn["turn"], "thread": turn["thread"], "role": turn["role"], "excerpt": excerpt}


def similarity(a: str, b: str) -> float:
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (a, b))
    return round(len(ours & theirs) / len(ours | theirs), 3) if ours or theirs else 1.0
