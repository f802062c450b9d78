import threading

import pytest

from tests.llm.asking import GOOD, question, serving, session_for
from tests.llm.scripted import Fault, MemoryAnswers, Say, ScriptedServer, in_turn
from tracedig.errors import ContextOverflow, ModelAccessError, ModelError

both_formats = pytest.mark.parametrize("model", ["openai:scripted", "anthropic:claude-sonnet-4-5"])


@both_formats
def test_a_rate_limit_waits_as_long_as_the_server_asks(model, monkeypatch):
    waits = []
    with serving(in_turn(Fault(429, headers={"Retry-After": "7"}), GOOD), model=model) as (server, session):
        monkeypatch.setattr(session._stopped, "wait", waits.append)
        assert session.asker().ask(question()).turn == 3
    assert (waits, len(server.requests), session.spent.calls) == ([7], 2, 1)


def test_a_wait_of_an_hour_is_reported_and_not_sat_through():
    script = in_turn(Fault(429, headers={"Retry-After": "3600"}))
    with serving(script) as (_, session), pytest.raises(ModelError, match="asks to wait 3600 s"):
        session.asker().ask(question())


@both_formats
@pytest.mark.parametrize(
    "fault",
    [Fault(500), Fault(529), Fault(502, body=b"<html>"), Fault(0), Fault(200), Fault(200, body=b'{"id": "cut')],
    ids=["500", "529", "proxy page", "dropped", "error in a 200", "broken body"],
)
def test_a_passing_fault_is_retried(model, fault):
    with serving(in_turn(fault, fault, GOOD), model=model) as (server, session):
        assert session.asker().ask(question()).turn == 3
    assert len(server.requests) == 3


def test_a_lasting_fault_fails_the_stage_and_is_not_cached():
    answers = MemoryAnswers()
    with serving(in_turn(Fault(503, "down for repair")), answers=answers, retries=2) as (server, session):
        asker = session.asker()
        with pytest.raises(ModelError, match=r"HTTP 503: down for repair \(3 tries\)") as raised:
            asker.ask(question())
    assert (raised.value.stage, len(server.requests), answers) == ("judge", 3, {})
    assert "503" in asker.calls[0].error


@both_formats
def test_a_timeout_is_retried_and_then_named(model):
    release = threading.Event()
    with serving(lambda _: release.wait() and GOOD, model=model, timeout=0.2, retries=1) as (_, session):
        with pytest.raises(ModelError, match=r"--timeout 0.2 s \(2 tries\)"):
            session.asker().ask(question())
        release.set()


def test_a_server_that_is_down_is_waited_for_once():
    with ScriptedServer(in_turn(GOOD)) as server:
        pass
    with session_for(server) as session:
        for tries in ("4 tries", "1 try"):
            with pytest.raises(ModelError, match=f"connection to {server.url} failed .{tries}"):
                session.asker().ask(question())


@both_formats
@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Say('{"turn": 3, "rea', "cut_off"), "cut off"),
        (Say("", "cut_off"), "cut off"),
        (Say("I think turn 3."), "Invalid JSON"),
        (Say(""), "Invalid JSON"),
        (Say({"turn": 0}), "turn: Input should be greater"),
    ],
)
def test_a_bad_reply_is_paid_for_and_repaired(model, reply, told):
    with serving(in_turn(reply, GOOD), model=model) as (server, session):
        assert session.asker().ask(question()).turn == 3
    assert told in server.requests[1].prompt
    assert (session.spent.calls, session.spent.input_tokens) == (2, 200)


@pytest.mark.parametrize(("context", "flag"), [(128_000, "--segment-max-tokens"), (8_000, "--context-tokens")])
def test_replies_that_stay_cut_off_name_the_flag(context, flag):
    with (
        serving(in_turn(Say("{", "cut_off")), context_tokens=context) as (_, session),
        pytest.raises(ModelError, match=flag),
    ):
        session.asker().ask(question(small=True))


@both_formats
def test_a_refusal_is_reported_and_not_argued_with(model):
    script = in_turn(Say("I cannot help.", "refused"))
    with serving(script, model=model) as (server, session), pytest.raises(ModelError, match="the model refused"):
        session.asker().ask(question())
    assert len(server.requests) == session.spent.calls == 1


@both_formats
@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "This model's maximum context length is 8192 tokens.", "context_length_exceeded"),
        Fault(400, "prompt is too long: 9000 tokens > 8192 maximum", "invalid_request_error"),
        Fault(400, "the request exceeds the available context size", "exceed_context_size_error"),
        Fault(413, "too large"),
    ],
)
def test_an_overflow_is_told_apart_so_that_the_caller_can_split(model, fault):
    with serving(in_turn(fault), model=model) as (server, session), pytest.raises(ContextOverflow) as raised:
        session.asker().ask(question())
    assert (raised.value.stage, len(server.requests)) == ("judge", 1)


@both_formats
@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (Fault(401, "bad key own-dummy-key"), "set TRACEDIG_API_KEY"),
        (Fault(403), "set TRACEDIG_API_KEY"),
        (Fault(404, "no such model for own-dummy-key"), "check the model's name"),
        (Fault(402), "add credit"),
    ],
)
def test_a_bad_key_or_model_stops_everything_with_the_fix(model, fault, fix, monkeypatch):
    monkeypatch.setenv("TRACEDIG_API_KEY", "own-dummy-key")
    with serving(in_turn(fault), model=model, concurrency=1) as (server, session):
        for _ in range(2):
            with pytest.raises(ModelAccessError, match=fix) as raised:
                session.asker().ask_all(question(str(number)) for number in range(5))
            assert "own-dummy-key" not in str(raised.value)
    assert len(server.requests) == 1


def test_an_empty_account_is_not_a_rate_limit():
    script = in_turn(Fault(429, "You exceeded your current quota", "insufficient_quota"))
    with serving(script) as (_, session), pytest.raises(ModelAccessError, match="add credit"):
        session.asker().ask(question())


@both_formats
def test_a_server_that_cannot_enforce_a_schema_is_shown_it(model):
    def script(request):
        return Fault(400, "json_schema is not supported") if request.schema else '```json\n{"turn": 3}\n```'

    with serving(script, model=model) as (server, session):
        assert session.asker().ask(question()).turn == 3
    assert question().schema_json in server.requests[-1].instructions


def test_another_rejection_fails_only_that_question():
    with serving(lambda request: Fault(400, "odd") if request.prompt == "a" else GOOD) as (server, session):
        failed, answered = session.asker().ask_all([question("a"), question("b")])
    assert isinstance(failed, ModelError)
    assert (answered.turn, len(server.requests)) == (3, 2)
