import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.llm.asking import GOOD, Pick, question, serving, session_for
from tests.llm.scripted import Fault, MemoryAnswers, Say, ScriptedServer, in_turn
from tracedig.errors import BudgetExhausted, ContextOverflow, ModelError, Paused, StoreError
from tracedig.llm import Question, price
from tracedig.llm.request import Request
from tracedig.settings import Settings

WAIT = 20  # only so that a bug fails the test and does not hang it


def numbered(count):
    return [question(str(number)) for number in range(1, count + 1)]


def echo(request):
    return {"turn": int(request.prompt)}


def test_a_failed_check_is_sent_back_with_the_answer():
    asked = question(check=lambda pick: [] if pick.turn == 3 else [f"turn {pick.turn} was not shown"])
    with serving(in_turn({"turn": 9}, {"turn": 9}, GOOD)) as (server, session):
        asker = session.asker()
        assert asker.ask(asked).turn == 3
    assert all("turn 9 was not shown" in sent.prompt and '{"turn": 9}' in sent.prompt for sent in server.requests[1:])
    assert [call.error for call in asker.calls] == ["turn 9 was not shown", "turn 9 was not shown", None]


def test_a_rerun_pays_nothing_and_records_the_same_calls():
    answers, records = MemoryAnswers(), []
    with ScriptedServer(in_turn("nonsense", GOOD)) as server:
        for paid in (2, 0):
            with session_for(server, answers) as session:
                asker = session.asker()
                asker.ask(question())
            assert session.spent.calls == paid
            records.append(asker.calls)
    assert len(server.requests) == 2
    assert records[0] == records[1]


def test_a_repair_that_was_interrupted_resumes_at_the_repair():
    answers = MemoryAnswers()
    with ScriptedServer(in_turn("nonsense", Fault(500), GOOD)) as server:
        with session_for(server, answers, retries=0) as session, pytest.raises(ModelError):
            session.asker().ask(question())
        with session_for(server, answers) as session:
            assert session.asker().ask(question()).turn == 3
    assert ["rejected" in sent.prompt for sent in server.requests] == [False, True, True]


def test_a_question_that_failed_is_tried_afresh_only_by_a_rerun():
    answers = MemoryAnswers()
    with ScriptedServer(in_turn("no", "no", "no", GOOD)) as server:
        with session_for(server, answers) as session:
            for _ in range(2):
                with pytest.raises(ModelError, match="no valid answer in 3 attempts"):
                    session.asker().ask(question())
        assert len(server.requests) == 3
        for _ in range(2):
            with session_for(server, answers) as session:
                asker = session.asker()
                assert asker.ask(question()).turn == 3
    assert len(server.requests) == len(asker.calls) == 4


def test_the_cache_tells_apart_whatever_changes_the_answer():
    class Other(Pick):
        note: str = ""

    base = question()
    variants = [
        ({}, base),
        ({"model": "openai:other"}, base),
        ({"root_max_tokens": 50}, base),
        ({}, question("Another prompt")),
        ({}, Question(base.stage, "Other instructions", base.prompt, Pick)),
        ({}, Question(base.stage, base.instructions, base.prompt, Other)),
    ]
    answers = MemoryAnswers()
    with ScriptedServer(in_turn(GOOD)) as server:
        for settings, asked in [*variants, ({"base_url": server.url + "/other"}, base), ({"concurrency": 2}, base)]:
            with session_for(server, answers, **settings) as session:
                session.asker().ask(asked)
    assert len(server.requests) == len(variants) + 1


def test_the_same_question_from_many_threads_is_paid_once():
    with serving(in_turn(GOOD)) as (server, session), ThreadPoolExecutor(8) as pool:
        picks = list(pool.map(lambda _: session.asker().ask(question()), range(8)))
    assert picks == [Pick(turn=3)] * 8
    assert len(server.requests) == 1


def test_traces_share_the_limit_on_calls_and_keep_their_order():
    together, active, peaks = threading.Barrier(3, timeout=WAIT), set(), []

    def script(request):
        active.add(request.prompt)
        together.wait()
        peaks.append(len(active))
        together.wait()
        active.discard(request.prompt)
        return echo(request)

    with serving(script, concurrency=3) as (_, session), ThreadPoolExecutor(2) as pool:
        askers = session.asker(), session.asker()
        picks = pool.map(lambda asker, asked: asker.ask_all(asked), askers, (numbered(6)[:3], numbered(6)[3:]))
        assert [[pick.turn for pick in part] for part in picks] == [[1, 2, 3], [4, 5, 6]]
    assert max(peaks) == 3
    assert [call.prompt[-1] for call in askers[1].calls] == ["4", "5", "6"]


def test_cancelling_ends_the_calls_in_flight_and_later_ones():
    arrived, release = threading.Event(), threading.Event()

    def script(_):
        arrived.set()
        release.wait(WAIT)
        return GOOD

    with serving(script, concurrency=1) as (server, session), ThreadPoolExecutor(1) as pool:
        pending = pool.submit(session.asker().ask_all, numbered(3))
        assert arrived.wait(WAIT)
        session.cancel()
        assert type(pending.exception(WAIT)) is Paused
        with pytest.raises(Paused):
            session.asker().ask(question())
        release.set()
    assert (len(server.requests), session.spent.calls) == (1, 0)


def test_nothing_more_is_bought_once_replies_cannot_be_kept():
    class Full(MemoryAnswers):
        def put(self, key, value):
            raise StoreError("the disk is full")

    with serving(echo, answers=Full(), concurrency=1) as (server, session), pytest.raises(StoreError, match="full"):
        session.asker().ask_all(numbered(4))
    assert len(server.requests) == 1


def test_a_prompt_over_the_context_is_never_sent():
    with serving(in_turn(GOOD), context_tokens=16_000) as (server, session):
        asker = session.asker()
        assert asker.prompt_room(small=False) == 16_000 - 4_000 - 1_000
        with pytest.raises(ContextOverflow, match="--context-tokens 16000") as raised:
            asker.ask(question("word " * 9_000))
    assert (raised.value.stage, server.requests) == ("judge", [])


@given(st.text(max_size=2000), st.text(), st.lists(st.text(), max_size=30), st.integers(5, 400))
def test_a_repair_stays_within_its_room(prompt, answer, problems, spare):
    request = Request(stage="s", instructions="i", prompt=prompt, schema_json="{}", reply_limit=1)
    assert request.repair(1, answer * 50, problems, request.tokens + spare).tokens <= request.tokens + spare


def test_text_that_cannot_be_encoded_is_sent_and_kept():
    with serving(lambda request: '{"turn": 3, "reason": "\ud83d"}') as (server, session):
        assert session.asker().ask(question("half \ud83d")).reason == "?"
    assert server.requests[0].prompt == "half ?"


@pytest.mark.parametrize("flag", ["token_budget", "max_cost"])
def test_a_budget_is_never_passed_and_reruns_finish_the_work(flag):
    model = "openai:gpt-4o"
    limit = 500 if flag == "token_budget" else price(Settings(model=model), 300, 200)
    answers, finished, runs = MemoryAnswers(), None, 0
    with ScriptedServer(lambda request: Say(echo(request), usage=(60, 40))) as server:
        while finished is None and runs < 10:
            runs += 1
            with session_for(server, answers, model=model, root_max_tokens=50, **{flag: limit}) as session:
                try:
                    finished = session.asker().ask_all(numbered(10))
                except BudgetExhausted as stop:
                    assert flag.replace("_", "-") in str(stop)
            spent = session.spent
            assert (spent.cost if flag == "max_cost" else spent.input_tokens + spent.output_tokens) <= limit
    assert [pick.turn for pick in finished] == list(range(1, 11))
    assert (runs, len(server.requests)) == (3, 10)


def test_a_budget_too_small_for_one_call_says_so():
    with serving(echo, token_budget=100) as (server, session), pytest.raises(BudgetExhausted, match="raise the budget"):
        session.asker().ask(question())
    assert not server.requests
