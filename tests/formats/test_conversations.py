"""OpenAI chat, Responses and Anthropic logs, and the containers that they share."""

import json

import pytest

import tracedig
from tests.formats.logs import answers, load_one, outline, results, say, write
from tracedig.trace import Usage

ASK = say("user", "Is it raining?")


def calling(arguments="{}", call_id="a"):
    return say("assistant", None, tool_calls=[{"id": call_id, "function": {"name": "sky", "arguments": arguments}}])


def logged(sent, reply, finish="tool_calls"):
    usage = {"prompt_tokens": 10 * len(sent), "completion_tokens": 1}
    return {
        "request": {"messages": sent},
        "response": {"choices": [{"message": reply, "finish_reason": finish}], "usage": usage},
    }


@pytest.mark.parametrize(
    ("given", "read"),
    [('{"a": 1}', {"a": 1}), ({"a": 1}, {"a": 1}), ("{'a': True}", {"a": True}), ('{"a', None), ("", None)],
)
def test_a_call_is_kept_whatever_its_arguments(given, read):
    [(call, _)] = load_one([ASK, calling(given)]).calls()
    assert call.arguments == read


@pytest.mark.parametrize("name", ["log.json", "log.jsonl"])
def test_a_request_log_gives_one_run_for_each_conversation(name):
    def requests(call_id):
        history = [ASK, calling(call_id=call_id), say("tool", f"wet {call_id}", tool_call_id=call_id)]
        return logged(history[:1], history[1]), logged(history, say("assistant", "Ye"), "length")

    first, second = requests("a"), requests("b")
    traces = tracedig.load(write(name, [first[0], second[0], second[1], first[1]]))
    assert [answers(trace) for trace in traces] == [[("sky", "wet a")], [("sky", "wet b")]]
    for trace in traces:
        assert (trace.turns, trace.usage, trace.stopped_by) == (4, Usage(40, 2), "limit")
        assert trace.coverage.records_skipped == {"repeated history": 2}


def test_the_last_reply_of_a_log_awaits_no_result():
    assert load_one(logged([ASK], calling())).coverage.unanswered_calls == 0
    assert load_one([ASK, calling()]).coverage.unanswered_calls == 1


def test_a_reply_in_an_unknown_shape_is_counted():
    trace = load_one({"messages": [ASK], "response": {"candidates": ["Yes"]}})
    assert trace.coverage.records_not_understood == 1
    assert load_one({"messages": [ASK], "response": "Yes"}).events[-1].text == "Yes"


def test_equal_trials_stay_distinct():
    rows = [{"task_id": 7, "reward": reward, "model": "m", "messages": [ASK, calling()]} for reward in (1, 0.5, 0.5)]
    traces = tracedig.load(write("rows.jsonl", rows))
    assert [(t.task_id, t.outcome, t.model) for t in traces] == [("7", "success", "m")] + [("7", "failure", "m")] * 2
    assert len({trace.trace_id for trace in traces}) == 3


def test_every_block_of_a_result_is_kept_as_it_was():
    blocks = [{"type": "text", "text": text} for text in ("note", "the long answer")]
    trace = load_one([ASK, calling(), say("tool", blocks, tool_call_id="a")])
    assert [(event.kind, event.text) for event in trace.events[2:]] == [("result", "the long answer"), ("text", "note")]


def test_responses_are_joined_by_the_previous_id():
    call = {"type": "function_call", "id": "fc", "call_id": "a", "name": "sky", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "a", "output": "wet"}
    lines = [
        {"request": {"input": "Rain?", "instructions": "Be brief."}, "response": {"id": "r1", "output": [call]}},
        {
            "request": {"input": [output], "previous_response_id": "r1"},
            "response": {"id": "r2", "output": [], "incomplete_details": {"reason": "max_output_tokens"}},
        },
    ]
    trace = load_one(lines, "log.jsonl")
    assert (trace.format, answers(trace), trace.stopped_by) == ("openai_responses", [("sky", "wet")], "limit")
    assert trace.policy == "Be brief."


def test_provider_side_items_are_calls():
    items = [{"type": "telescope_call", "id": "a"}, {"type": "mcp_call", "id": "b", "name": "sky", "error": "down"}]
    trace = load_one([ASK, *items])
    assert answers(trace) == [("telescope", None), ("sky", "down")]
    assert (trace.coverage.unanswered_calls, trace.coverage.failed_calls) == (0, 1)


def test_one_anthropic_message_may_hold_results_and_words():
    uses = [{"type": "tool_use", "id": name, "name": "sky", "input": {}} for name in "ab"]
    back = [{"type": "tool_result", "tool_use_id": "b", "is_error": True}, {"type": "text", "text": "Hurry."}]
    trace = load_one([ASK, say("assistant", [{"type": "thinking", "thinking": "Hm."}, *uses]), say("user", back)])
    assert outline(trace)[-2:] == [(3, "tool", "result"), (3, "user", "text")]
    assert [result and result.status for _, result in trace.calls()] == [None, "failed"]


def test_a_provider_side_failure_is_in_the_assistants_message():
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    blocks = [
        {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "a", "content": error},
    ]
    [result] = results(load_one([ASK, say("assistant", blocks)]))
    assert (result.status, result.text, result.tool) == ("failed", "unavailable", "web_search")


@pytest.mark.parametrize("wire", [list, lambda events: "".join(f"data: {json.dumps(e)}\n\n" for e in events)])
def test_a_streamed_reply_is_put_together(wire):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 7}
    events = [
        {"type": "message_start", "message": {"type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "sky"}},
        *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": part}} for part in ('{"at"', ": 1}")),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}},
    ]
    trace = load_one({"request": {"body": {"messages": [ASK]}}, "response": {"body": wire(events)}})
    assert (trace.format, trace.events[1].arguments, trace.usage) == ("anthropic", {"at": 1}, Usage(50, 9, 40))


def test_a_text_block_without_text_is_empty():
    trace = load_one([ASK, say("assistant", [{"type": "text", "text": None}])])
    assert (trace.events[-1].text, trace.coverage.warnings) == ("", [])
