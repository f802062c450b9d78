"""The REPL's helpers that put a slice of the run to a sub-model."""

from typing import Any

from tracedig.errors import ModelError
from tracedig.investigation.model.answers import Answer, Quotes, Reasoning, schema_for
from tracedig.investigation.model.briefing import add_policy, add_task
from tracedig.investigation.model.definitions import QUOTING, ROLE
from tracedig.investigation.model.page import Page, overhead
from tracedig.investigation.model.quotes import citation, quote_problems
from tracedig.investigation.model.transcript import Transcript
from tracedig.investigation.recursive.lookups import Lookups
from tracedig.llm import Asker, Question
from tracedig.signals.run import TurnKey
from tracedig.tokens import estimate_tokens

STAGE = "sub-call"
MOST_SUB_CALLS = 500  # for one run, children included
CHUNK_TOKENS, QUESTION_TOKENS = 20_000, 500
INSTRUCTIONS = f"""{ROLE}

Answer the investigator's question from the part of the run that you are shown, naming turns. Say so if that part does \
not tell. quotes: up to three that back the answer. {QUOTING}"""


class SubAnswer(Answer):
    answer: Reasoning
    quotes: Quotes


class SubCalls:
    def __init__(self, lookups: Lookups, asker: Asker) -> None:
        self._lookups = lookups
        self._transcript = lookups.transcript
        self._asker = asker
        self._schema = schema_for(SubAnswer, threaded=self._transcript.threaded)

    def chunks(self) -> list[dict[str, Any]]:
        transcript = self._transcript
        room = self._page().allowance(CHUNK_TOKENS, 0.85)
        chunks: list[dict[str, Any]] = []
        used = 0
        for key in sorted(self._lookups.keys, key=lambda key: (key[0] or "", key[1])):
            size = 0 if key in transcript.folded else estimate_tokens(transcript.read([key]).text)
            if not chunks or chunks[-1]["thread"] != key[0] or (size and used + size > room):
                chunks.append({"first": key[1], "last": key[1], "thread": key[0]})
                used = 0
            chunks[-1]["last"] = key[1]
            used += size
        return chunks

    def ask(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._ask_all([self._question(*args, **kwargs)])[0]

    def ask_many(self, requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return self._ask_all([self._question(**request) for request in requests[:MOST_SUB_CALLS]], len(requests))

    def _ask_all(self, questions: list[Question[SubAnswer]], wanted: int = 1) -> list[dict[str, Any]]:
        left = max(MOST_SUB_CALLS - sum(call.stage == STAGE for call in self._asker.calls), 0)
        answers = self._asker.ask_all(questions[:left])
        refused = [ModelError(f"the limit of {MOST_SUB_CALLS} sub-calls is reached")] * (wanted - len(answers))
        return [_result(self._transcript, answer) for answer in (*answers, *refused)]

    def _question(
        self,
        question: str,
        first: int | None = None,
        last: int | None = None,
        thread: str | None = None,
        text: str = "",
    ) -> Question[SubAnswer]:
        transcript, page = self._transcript, self._page()
        page.add_cut("THE INVESTIGATOR'S QUESTION", transcript.one_line(question), QUESTION_TOKENS, 0.15)
        page.add_cut("TEXT", text, page.left, 1.0 if first is None else 0.4)
        if first is not None:
            keys = self._lookups.span(first, last, thread)
            page.add_excerpt("TURNS", transcript.fit(keys, page.allowance(page.left), above=page.above))

        def check(answer: SubAnswer) -> list[str]:
            # Free text may hold any turn, so there a quote that is verbatim is enough.
            shown: set[TurnKey] = set(transcript.keys) if text else page.shown
            return list(quote_problems(transcript, shown, answer.quotes))

        prompt = page.close("Answer the investigator's question.")
        return Question(STAGE, INSTRUCTIONS, prompt, self._schema, check, small=True)

    def _page(self) -> Page:
        page = Page(self._transcript, self._asker.prompt_room(small=True) - overhead(INSTRUCTIONS, self._schema))
        add_task(page)
        add_policy(page)
        return page


def _result(transcript: Transcript, answer: SubAnswer | ModelError) -> dict[str, Any]:
    if isinstance(answer, ModelError):
        return {"answer": None, "quotes": [], "error": str(answer)}
    cited = [citation(transcript, quoted) for quoted in answer.quotes]
    quotes = [{"turn": c.turn, "thread": c.thread, "quote": c.quote, "claim": c.claim} for c in cited]
    return {"answer": answer.answer, "quotes": quotes, "error": None}
