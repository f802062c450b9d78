"""One command's use of models, shared by its threads: the cache, the budget, retries and the limit on calls."""

import random
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol, Self
from weakref import WeakValueDictionary

import msgspec

from tracedig.errors import AwaitingAnswers, ModelAccessError, ModelError, Paused, StoreError, TracedigError, UsageError
from tracedig.llm import relay
from tracedig.llm.asker import Asker
from tracedig.llm.budget import Budget
from tracedig.llm.prices import list_price
from tracedig.llm.providers import Endpoint, Relay, choose_model
from tracedig.llm.request import CANCELLED, Reply, Request, TransientFault, digest, one_call
from tracedig.report import Spend
from tracedig.settings import Settings

if TYPE_CHECKING:
    from tracedig.llm.client import Client

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30.0
LONGEST_RETRY_AFTER_SECONDS = 300.0


class AnswerCache(Protocol):
    """Keeps replies between commands. Both methods are called from many threads."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


class Session:
    def __init__(self, settings: Settings, answers: AnswerCache) -> None:
        self._models = {small: choose_model(settings, small) for small in (False, True)}
        for model in self._models.values():
            if settings.max_cost and list_price(model, 1, 1) is None:
                raise UsageError(f"--max-cost cannot be kept: the price of {model.name} is unknown; use --token-budget")
        self.name = self._models[False].name
        self.spent = Spend()  # by this command: replies from the cache are free
        self.waiting: set[str] = set()  # the ids of relay requests with no answer
        self._settings = settings
        self._answers = answers
        self._budget = Budget(settings)
        self._slots = threading.Semaphore(settings.concurrency)
        self._lock = threading.Lock()
        self._key_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._paid: set[str] = set()
        self._client: Client | None = None
        self._unreachable: set[str] = set()
        self._stopped = threading.Event()
        self._stop_error: Callable[[], TracedigError] = partial(Paused, CANCELLED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        if self._client:
            self._client.close()

    def asker(self) -> Asker:
        """One for each trace."""
        return Asker(self._settings, self._fetch, self.cancel)

    def cancel(self) -> None:
        """Make pending and later questions raise `Paused`."""
        self._stopped.set()
        if self._client:
            self._client.abandon()

    def waiting_message(self) -> str:
        folders = dict.fromkeys(model.folder for model in self._models.values() if isinstance(model, Relay))
        requests = " and ".join(str(folder / "requests") for folder in folders)
        answers = " or ".join(str(folder / "answers" / "ID.json") for folder in folders)
        count = "1 request waits" if len(self.waiting) == 1 else f"{len(self.waiting)} requests wait"
        return f"{count} in {requests}: write each answer as JSON to {answers}, then run the same command again"

    def _fetch(self, request: Request, small: bool, series: int) -> tuple[Reply, bool]:
        model = self._models[small]
        place = str(model.folder.resolve()) if isinstance(model, Relay) else model.url
        key = digest(model.name, place, request.id, series)
        with self._lock:
            same_request = self._key_locks.setdefault(key, threading.Lock())
        with same_request:
            self._raise_if_stopped()
            try:
                cached = self._cached(key)
                if isinstance(model, Relay):
                    return self._through_relay(model, request, key, cached), False
                return cached or self._over_http(model, request, key), key not in self._paid
            except (ModelAccessError, StoreError) as error:
                self._stop(error)
                raise

    def _cached(self, key: str) -> Reply | None:
        stored = self._answers.get(key)
        try:
            return None if stored is None else msgspec.json.decode(stored, type=Reply)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def _keep(self, key: str, reply: Reply) -> None:
        with self._lock:
            self._paid.add(key)
            self.spent = Spend.total([self.spent, reply.spend])
        self._answers.put(key, msgspec.json.encode(reply))

    def _through_relay(self, model: Relay, request: Request, key: str, cached: Reply | None) -> Reply:
        # The file outranks the cache, so that an answer can be corrected in place.
        if reply := relay.collect(model.folder, request) or cached:
            if reply != cached:
                self._keep(key, reply)
            self.waiting.discard(request.id)
            return reply
        if request.id not in self.waiting:
            # What the answer will take cannot be known, so a posted request is charged in full.
            most = one_call(request.tokens, request.reply_limit, None)
            self._budget.reserve(most)
            self._budget.settle(most, most)
            relay.post(model.folder, request)
            self.waiting.add(request.id)
        raise AwaitingAnswers(self.waiting_message())

    def _over_http(self, model: Endpoint, request: Request, key: str) -> Reply:
        cost = list_price(model, request.tokens, request.reply_limit) if self._settings.max_cost else None
        most, used = one_call(request.tokens, request.reply_limit, cost), Spend()
        with self._slots:
            self._raise_if_stopped()
            self._budget.reserve(most)
            try:
                reply = self._send_with_retries(model, request)
                used = reply.spend
                self._keep(key, reply)
            except (ModelAccessError, StoreError) as error:
                # Stop before the slot is free, or the next thread would send its request.
                self._stop(error)
                raise
            finally:
                self._budget.settle(most, used)
        return reply

    def _send_with_retries(self, model: Endpoint, request: Request) -> Reply:
        tries = 0
        while True:
            self._raise_if_stopped()
            tries += 1
            try:
                reply = self._connect().send(model, request)
            except TransientFault as fault:
                self._wait_to_retry(model, request, fault, tries)
            else:
                self._unreachable.discard(model.url)
                return reply

    def _wait_to_retry(self, model: Endpoint, request: Request, fault: TransientFault, tries: int) -> None:
        # Once a server has proved to be down, the rest of a batch does not sit through the same waits.
        if tries > self._settings.retries or (fault.unreachable and model.url in self._unreachable):
            if fault.unreachable:
                self._unreachable.add(model.url)
            raise ModelError(f"{fault} ({tries} {'try' if tries == 1 else 'tries'})", request.stage) from None
        if fault.retry_after and fault.retry_after > LONGEST_RETRY_AFTER_SECONDS:
            raise ModelError(f"{fault}; the server asks to wait {fault.retry_after:.0f} s", request.stage) from None
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** min(tries - 1, 16), LONGEST_BACKOFF_SECONDS)
        self._stopped.wait(backoff * random.uniform(1, 1.25) if fault.retry_after is None else fault.retry_after)

    def _connect(self) -> "Client":
        with self._lock:
            if self._client is None:
                from tracedig.llm.client import Client

                self._client = Client(self._settings.timeout)
        self._raise_if_stopped()
        return self._client

    def _stop(self, error: ModelAccessError | StoreError) -> None:
        """No new call starts. Those in flight are paid for, so they are left to finish."""
        self._stop_error = partial(type(error), str(error))
        self._stopped.set()

    def _raise_if_stopped(self) -> None:
        if self._stopped.is_set():
            raise self._stop_error()
