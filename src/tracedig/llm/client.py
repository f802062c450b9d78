"""Sends one request over HTTP with pydantic-ai. Slow to import, so only a question that is not cached loads it."""

import asyncio
import json
import re
import threading
import warnings
from concurrent.futures import CancelledError
from typing import Any, Literal

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from tracedig.errors import ContextOverflow, ModelAccessError, ModelError, Paused
from tracedig.llm.prices import list_price
from tracedig.llm.providers import PLACEHOLDER_KEY, Endpoint
from tracedig.llm.request import CANCELLED, Reply, Request, TransientFault, encodable, one_call
from tracedig.redaction import Redactor
from tracedig.render.safe import one_line
from tracedig.tokens import estimate_tokens

# The SDKs add headers that describe this machine, and others from the environment that may hold another key.
_SENT_HEADERS = {
    *("host", "accept", "accept-encoding", "connection", "content-type", "content-length", "transfer-encoding"),
    *("anthropic-version", "anthropic-beta", "x-stainless-raw-response"),
}
_OVERFLOW = re.compile(
    r"context[ _](?:length|window|size|limit)|maximum context|(?:prompt|input) is too long|too many tokens", re.I
)
_ABOUT_SCHEMA = re.compile(r"schema|response_format|output_config|output.format|grammar|structured output", re.I)


class Client:
    """Thread-safe. Requests run on one event loop of its own, so that they share connections and can be abandoned."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._models: dict[Endpoint, Model] = {}
        self._connections: list[httpx2.AsyncClient] = []
        self._abandoned = False
        self._lock = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="tracedig-http", daemon=True)
        self._thread.start()
        # Each answer is validated here anyway, so a bound that a provider does not enforce is no news to the user.
        warnings.filterwarnings("ignore", module=r"pydantic_ai\b")

    def send(self, endpoint: Endpoint, request: Request) -> Reply:
        """One try. Raises `TransientFault` if another might succeed."""
        key = endpoint.key()
        with self._lock:
            if endpoint not in self._models:
                self._models[endpoint] = self._model(endpoint, key)
            if self._abandoned:
                raise Paused(CANCELLED)
            pending = asyncio.run_coroutine_threadsafe(self._exchange(endpoint, request), self._loop)
        try:
            return _reply(endpoint, request, pending.result())
        except CancelledError:
            raise Paused(CANCELLED) from None
        except (TimeoutError, exceptions.ModelTimeoutError):
            raise TransientFault(f"{endpoint.name} sent no reply within --timeout {self._timeout:g} s") from None
        except Exception as error:  # a strange body can make an SDK raise anything
            raise _explained(error, endpoint, key, request.stage) from None

    def abandon(self) -> None:
        with self._lock:
            if not self._abandoned:
                self._abandoned = True
                self._closing = asyncio.run_coroutine_threadsafe(self._wind_up(), self._loop)

    def close(self) -> None:
        self.abandon()
        self._closing.result()
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _wind_up(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for connection in self._connections:
            await connection.aclose()

    async def _exchange(self, endpoint: Endpoint, request: Request) -> ModelResponse:
        async with asyncio.timeout(self._timeout):
            try:
                return await self._request(endpoint, request, enforce_schema=True)
            except exceptions.ModelAPIError as error:
                if not _rejects_schema(error):
                    raise
            return await self._request(endpoint, request, enforce_schema=False)

    async def _request(self, endpoint: Endpoint, request: Request, *, enforce_schema: bool) -> ModelResponse:
        instructions, parameters = request.instructions, ModelRequestParameters()
        if enforce_schema:
            schema = json.loads(request.schema_json)
            name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.get("title", "answer"))[:64]
            output = OutputObjectDefinition(schema, name=name, strict=True)
            parameters = ModelRequestParameters(output_mode="native", output_object=output)
        # Local servers turn the schema into a grammar and never show it to the model, or ignore it altogether.
        if not enforce_schema or (endpoint.provider != "anthropic" and not endpoint.hosted):
            instructions += f"\n\nAnswer with one JSON object that fits this schema:\n{request.schema_json}"
        return await model_request(
            self._models[endpoint],
            [ModelRequest.user_text_prompt(request.prompt, instructions=instructions)],
            model_settings={"max_tokens": request.reply_limit},
            model_request_parameters=parameters,
            instrument=False,
        )

    def _model(self, endpoint: Endpoint, key: str) -> Model:
        options: dict[str, Any] = {
            "base_url": endpoint.url,
            "api_key": key,
            "max_retries": 0,
            "timeout": self._timeout,
            "http_client": self._connection(endpoint, key),
        }
        if endpoint.provider == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            return AnthropicModel(
                endpoint.model, provider=AnthropicProvider(anthropic_client=AsyncAnthropic(**options))
            )

        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        provider = OpenRouterProvider if endpoint.provider == "openrouter" else OpenAIProvider
        return OpenAIChatModel(endpoint.model, provider=provider(openai_client=AsyncOpenAI(**options)))

    def _connection(self, endpoint: Endpoint, key: str) -> httpx2.AsyncClient:
        credential = {"x-api-key": key} if endpoint.provider == "anthropic" else {"authorization": f"Bearer {key}"}

        async def set_headers(request: httpx2.Request) -> None:
            for name in set(request.headers) - _SENT_HEADERS:
                del request.headers[name]
            request.headers.update({**credential, "user-agent": "tracedig"})

        # A redirect would carry the key to an address that the user did not name.
        connection = httpx2.AsyncClient(
            follow_redirects=False,
            timeout=self._timeout,
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"request": [set_headers]},
        )
        self._connections.append(connection)
        return connection


def _reply(endpoint: Endpoint, request: Request, response: ModelResponse) -> Reply:
    text, usage = encodable(response.text or ""), response.usage
    ending: Literal["complete", "cut_off", "refused"] = "cut_off" if response.finish_reason == "length" else "complete"
    if response.finish_reason == "content_filter":
        ending, text = "refused", text or encodable(str((response.provider_details or {}).get("refusal") or ""))
    # A server that reports no usage must not look free.
    tokens = usage.input_tokens or request.tokens, usage.output_tokens or (estimate_tokens(text) if text else 0)
    cost = list_price(endpoint, *tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    return Reply(text, one_call(*tokens, cost), ending)


def _rejects_schema(error: exceptions.ModelAPIError) -> bool:
    if isinstance(error, exceptions.ModelFeatureUnsupportedError | exceptions.ModelSchemaTooComplexError):
        return True
    return getattr(error, "status_code", None) in (400, 422) and bool(_ABOUT_SCHEMA.search(str(error.body)))


def _explained(error: Exception, endpoint: Endpoint, key: str, stage: str) -> Exception:
    """Our own error for the client's, saying what to do about it."""
    status: int = getattr(error, "status_code", 0) or getattr(error.__cause__, "status_code", 0)
    said = _server_words(error, key)
    what = f"{endpoint.name} answered HTTP {status}: {said}" if status else f"{endpoint.name} failed: {said}"
    if status == 401 or (status == 403 and not re.search("moderation|flagged", said)):
        # What the server said is left out, because servers echo parts of the key.
        sent = "needs a key" if key == PLACEHOLDER_KEY else "refused the key"
        return ModelAccessError(
            f"{endpoint.url} {sent} (HTTP {status}): set {endpoint.key_variable} to a key that may use {endpoint.model}"
        )
    if status == 402 or isinstance(error, exceptions.ModelQuotaExceededError):
        return ModelAccessError(f"{what}; add credit to the account, then run the same command again")
    if status == 404 or 300 <= status < 400 or isinstance(error, exceptions.ModelNotFoundError):
        return ModelAccessError(f"{what}; check the model's name and the address {endpoint.url}")
    if status != 429 and (
        status == 413 or isinstance(error, exceptions.ModelContextWindowExceededError) or _OVERFLOW.search(said)
    ):
        return ContextOverflow(f"{what}; set --context-tokens to what the model can take", stage)
    if 400 <= status < 500 and status not in (408, 409, 425, 429):
        return ModelError(what, stage)
    if isinstance(error, exceptions.ModelConnectionError):
        return TransientFault(f"the connection to {endpoint.url} failed", unreachable=_never_connected(error))
    return TransientFault(what, getattr(error, "retry_after", None))


def _never_connected(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, httpx2.ConnectError):
        error = error.__cause__
    return error is not None


def _server_words(error: Exception, key: str) -> str:
    said = getattr(error, "body", None) or str(error) or type(error).__name__
    for field in ("error", "message"):
        if isinstance(said, dict):
            said = said.get(field) or said
    # A key as short as "x" is no secret, and hiding it would garble the message.
    text = str(said).replace(key, "[key]") if len(key) > 4 else str(said)
    return one_line(Redactor().redact(text), 300)
