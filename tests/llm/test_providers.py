import subprocess
import sys

import pytest

from tests.llm.asking import GOOD, Pick, question, serving
from tests.llm.scripted import Fault, MemoryAnswers, Say, ScriptedServer, in_turn
from tracedig.errors import ModelAccessError, UsageError
from tracedig.llm import Session, price
from tracedig.llm.providers import choose_model
from tracedig.settings import Settings

MODELS = ["openai:gpt-4o", "anthropic:claude-sonnet-4-5", "openrouter/openai/gpt-4o"]


@pytest.mark.parametrize("model", MODELS)
def test_each_provider_gets_instructions_prompt_schema_and_limit(model):
    with serving(in_turn(Say(GOOD, usage=(1000, 50))), model=model, root_max_tokens=321) as (server, session):
        assert session.asker().ask(question()) == Pick(turn=3)
    (sent,) = server.requests
    assert sent.path.partition("?")[0] == ("/v1/messages" if "anthropic" in model else "/v1/chat/completions")
    assert sent.instructions.startswith("Find the first mistake.")
    assert sent.prompt == "Which turn?"
    assert set(sent.schema["properties"]) == {"turn", "reason"}
    assert sent.body.get("max_completion_tokens", sent.body.get("max_tokens")) == 321
    assert (session.spent.calls, session.spent.input_tokens, session.spent.output_tokens) == (1, 1000, 50)
    assert session.spent.cost == price(Settings(model=model), 1000, 50) > 0


def test_small_questions_go_to_the_segment_model():
    with serving(in_turn(GOOD), segment_model="openai:little", segment_max_tokens=77) as (server, session):
        asker = session.asker()
        asker.ask(question(small=True))
    assert (server.requests[0].body["model"], server.requests[0].body["max_completion_tokens"]) == ("little", 77)
    assert (asker.name, asker.calls[0].model) == ("openai:scripted", "openai:little")


def test_an_unknown_price_is_not_zero_and_missing_usage_is_estimated():
    with serving(in_turn(Say(GOOD, usage=None))) as (_, session):
        session.asker().ask(question())
    assert session.spent.cost is None
    assert session.spent.input_tokens == question().tokens
    assert session.spent.output_tokens > 0


@pytest.mark.parametrize("own_key", [None, "own-dummy-key"])
@pytest.mark.parametrize("model", MODELS)
def test_a_providers_key_never_goes_to_another_address(model, own_key, monkeypatch):
    if own_key:
        monkeypatch.setenv("TRACEDIG_API_KEY", own_key)
    with ScriptedServer(in_turn(GOOD)) as elsewhere:
        for provider in ("OPENAI", "ANTHROPIC", "OPENROUTER"):
            monkeypatch.setenv(f"{provider}_BASE_URL", elsewhere.url)
            for name in ("API_KEY", "AUTH_TOKEN", "ORG_ID"):
                monkeypatch.setenv(f"{provider}_{name}", "providers-dummy")
            monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Gateway: providers-dummy")
        with serving(in_turn(GOOD), model=model) as (server, session):
            session.asker().ask(question())
    headers = server.requests[0].headers
    assert not elsewhere.requests
    assert "providers-dummy" not in str(headers)
    assert headers["x-api-key" if "anthropic" in model else "authorization"].endswith(own_key or "no-key-set")
    assert "x-stainless-os" not in headers


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_redirect_is_not_followed(model):
    with ScriptedServer(in_turn(GOOD)) as elsewhere:
        moved = Fault(307, headers={"Location": f"{elsewhere.url}/messages"})
        with serving(in_turn(moved), model=model) as (_, session), pytest.raises(ModelAccessError, match="address"):
            session.asker().ask(question())
    assert not elsewhere.requests


def test_the_providers_own_address_takes_its_own_variable(monkeypatch):
    monkeypatch.setenv("TRACEDIG_API_KEY", "own-dummy")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
    endpoint = choose_model(Settings(model="anthropic/claude-sonnet-4-5"), small=False)
    assert endpoint.url == "https://api.anthropic.com"
    with pytest.raises(ModelAccessError, match="set ANTHROPIC_API_KEY"):
        endpoint.key()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "providers-dummy\n")
    assert endpoint.key() == "providers-dummy"


@pytest.mark.parametrize(
    ("spec", "name"),
    [("qwen3:8b", "qwen3:8b"), ("org/model", "org/model"), ("openai:openai/x", "openai/x"), ("openai/a:b", "a:b")],
)
def test_names_on_a_compatible_server(spec, name):
    with serving(in_turn(GOOD), model=spec) as (server, session):
        session.asker().ask(question())
    assert server.requests[0].body["model"] == name


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "gpt-4o"}, "PROVIDER:NAME"),
        ({"model": "openai:"}, "lacks a name"),
        ({"model": "relay:"}, "lacks a folder"),
        ({"model": "openai:x", "base_url": "localhost:8080"}, "not a web address"),
        ({"model": "openai:x", "base_url": "http://127.0.0.1:port"}, "not a web address"),
        ({"model": "openai:scripted", "max_cost": 1}, "price of openai:scripted is unknown"),
        ({"model": "relay:box", "max_cost": 1}, "--token-budget"),
    ],
)
def test_wrong_settings_are_refused_before_any_call(settings, cause):
    with pytest.raises(UsageError, match=cause):
        Session(Settings(**settings), MemoryAnswers())


def test_importing_the_package_loads_no_model_library():
    code = "import sys, tracedig.llm; print(sorted({'pydantic', 'pydantic_ai', 'pydantic_monty'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
