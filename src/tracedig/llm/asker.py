"""Asks the questions of one trace: checks each reply, asks for repairs and records every attempt."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Protocol

from tracedig.errors import AwaitingAnswers, BudgetExhausted, ContextOverflow, ModelError, Paused, TracedigError
from tracedig.llm.providers import choose_model, reply_limit
from tracedig.llm.question import Question, T
from tracedig.llm.request import Reply, Request, encodable
from tracedig.render.safe import one_line
from tracedig.report import ModelCall
from tracedig.settings import Settings

ATTEMPTS = 3
MOST_REPAIR_TOKENS = 1000


class Fetch(Protocol):
    def __call__(self, request: Request, small: bool, series: int) -> tuple[Reply, bool]:
        """The reply, and whether it is left from an earlier command and could be asked for anew."""


class Asker:
    """Made by `Session.asker`."""

    def __init__(self, settings: Settings, fetch: Fetch, cancel: Callable[[], None]) -> None:
        self.name = choose_model(settings, small=False).name
        self.calls: list[ModelCall] = []
        self._settings = settings
        self._fetch = fetch
        self._cancel = cancel
        self._repair_room = min(MOST_REPAIR_TOKENS, settings.context_tokens // 16)

    def prompt_room(self, small: bool = False) -> int:
        """The tokens that a question's instructions, prompt and schema may take together."""
        return self._input_room(small) - self._repair_room

    def ask(self, question: Question[T]) -> T:
        return self._answer(question, self.calls)

    def ask_all(self, questions: Iterable[Question[T]]) -> list[T | ModelError]:
        """Ask in parallel. Every question gets its chance before a pause or a fatal error is raised."""
        asked = list(questions)
        records: list[list[ModelCall]] = [[] for _ in asked]
        with ThreadPoolExecutor(self._settings.concurrency, "tracedig-ask") as pool:
            try:
                results = list(pool.map(self._answer_or_error, asked, records))
            except KeyboardInterrupt:
                self._cancel()
                raise
        self.calls.extend([call for record in records for call in record])
        answers: list[T | ModelError] = []
        stops = []
        for result in results:
            if isinstance(result, TracedigError) and not isinstance(result, ModelError):
                stops.append(result)
            else:
                answers.append(result)
        if stops:
            raise min(stops, key=_mildness)
        return answers

    def _answer_or_error(self, question: Question[T], record: list[ModelCall]) -> T | TracedigError:
        try:
            return self._answer(question, record)
        except TracedigError as error:
            return error

    def _answer(self, question: Question[T], record: list[ModelCall]) -> T:
        first = self._first_request(question)
        # A series of attempts that failed in an earlier command is replayed for free, and a new one follows it.
        for series in count():
            request, all_old = first, True
            for attempt in range(1, ATTEMPTS + 1):
                reply, old = self._reply(request, question.small, series, record)
                answer, problems = question.read(reply)
                record.append(self._call(request, question.small, reply, "; ".join(problems) or None))
                if answer is not None:
                    return answer
                all_old &= old
                if reply.ending == "refused":
                    break
                request = first.repair(attempt, reply.text, problems, self._input_room(question.small))
            if not all_old:
                break
        raise ModelError(_failure(reply, problems, self._limiting_flag(question.small)), question.stage)

    def _first_request(self, question: Question[T]) -> Request:
        # A question slightly over its room still leaves enough for a repair to name the problems.
        if question.tokens > self.prompt_room(question.small) + self._repair_room // 2:
            raise ContextOverflow(
                f"the prompt takes about {question.tokens:,} tokens, and --context-tokens "
                f"{self._settings.context_tokens} leaves room for {self.prompt_room(question.small):,}",
                question.stage,
            )
        return Request(
            stage=question.stage,
            instructions=encodable(question.instructions),
            prompt=encodable(question.prompt),
            schema_json=question.schema_json,
            reply_limit=reply_limit(self._settings, question.small),
        )

    def _reply(self, request: Request, small: bool, series: int, record: list[ModelCall]) -> tuple[Reply, bool]:
        try:
            return self._fetch(request, small, series)
        except ModelError as error:
            record.append(self._call(request, small, None, str(error)))
            raise

    def _call(self, request: Request, small: bool, reply: Reply | None, error: str | None) -> ModelCall:
        call = ModelCall(
            id=request.id,
            stage=request.stage,
            model=choose_model(self._settings, small).name,
            prompt=f"{request.instructions}\n\n{request.prompt}",
            reply="",
            error=error,
        )
        if reply:
            call.reply, call.spend = reply.text, reply.spend
        return call

    def _limiting_flag(self, small: bool) -> str:
        if reply_limit(self._settings, small) == self._settings.context_tokens // 4:
            return "--context-tokens, of which a reply may take a quarter"
        return "--segment-max-tokens" if small else "--root-max-tokens"

    def _input_room(self, small: bool) -> int:
        return self._settings.context_tokens - reply_limit(self._settings, small)


def _mildness(stop: TracedigError) -> tuple[bool, bool, bool]:
    """Sorts fatal errors first, then a cancellation, then the pause that the user can act on."""
    return isinstance(stop, Paused), isinstance(stop, BudgetExhausted), isinstance(stop, AwaitingAnswers)


def _failure(last: Reply, problems: list[str], limiting_flag: str) -> str:
    reason = one_line("; ".join(problems), 400)
    if last.ending == "refused":
        return reason
    if last.ending == "cut_off":
        reason = f"the reply was cut off; raise {limiting_flag}"
    return f"no valid answer in {ATTEMPTS} attempts: {reason}"
