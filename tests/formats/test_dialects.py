"""The same few calls, as other harnesses, exporters and models write them."""

import json

import pytest

from tests.formats.logs import say
from tests.formats.recordings import exchanges, read, save, traces_at
from tests.formats.renderings import RENDERINGS
from tests.formats.test_otel import ASK, TIDE, answer, asks, chat, run, says, span, tool
from tracedig.formats.values import epoch

PORT = {"port": "Leith"}
CALL = say("assistant", None, tool_calls=[{"id": "c1", "function": {"name": "tide", "arguments": json.dumps(PORT)}}])
RESULT = say("tool", "06:40", tool_call_id="c1")
HERMES = json.dumps({"name": "tide", "arguments": PORT})


def statuses(trace):
    return [result.status for _, result in trace.calls()]


def gemini(failed):
    response = {"name": "tide", "response": {"error" if failed else "output": "06:40"}}
    parts = [{"text": "When?"}, {"functionCall": {"name": "tide", "args": PORT}}, {"functionResponse": response}]
    roles = ("user", "model", "user")
    return {"contents": [{"role": role, "parts": [part]} for role, part in zip(roles, parts, strict=True)]}


def bedrock(failed):
    result = {"toolUseId": "c1", "content": [{"text": "06:40"}], "status": "error" if failed else "success"}
    call = {"toolUseId": "c1", "name": "tide", "input": PORT}
    return [ASK, say("assistant", [{"toolUse": call}]), say("user", [{"toolResult": result}])]


def vercel(failed):
    ids, output = (
        {"toolCallId": "c1", "toolName": "tide"},
        {"type": "error-text" if failed else "text", "value": "06:40"},
    )
    call, result = {"type": "tool-call", "input": PORT, **ids}, {"type": "tool-result", "output": output, **ids}
    return [ASK, say("assistant", [call]), say("tool", [result])]


@pytest.mark.parametrize("failed", [False, True])
@pytest.mark.parametrize("provider", [gemini, bedrock, vercel])
def test_calls_in_other_providers_parts(provider, failed):
    trace = read(provider(failed))
    assert (exchanges(trace), trace.coverage.failed_calls, trace.coverage.warnings) == (TIDE, failed, [])


def test_a_whole_response_stands_for_its_message():
    trace = read([ASK, {"choices": [{"message": CALL}], "usage": {"prompt_tokens": 9}}, RESULT], lines=True)
    assert (exchanges(trace), trace.usage.input_tokens, trace.coverage.warnings) == (TIDE, 9, [])


def test_a_result_without_content_is_empty_unless_it_has_other_fields():
    bare = {"role": "tool", "tool_call_id": "c1"}
    assert exchanges(read([ASK, CALL, bare])) == [("tide", PORT, "")]
    assert read([ASK, CALL, bare | {"said": "06:40"}]).coverage.records_not_understood == 1


def test_results_without_ids_go_to_the_tool_that_they_name():
    calls = [{"function": {"name": name, "arguments": {}}} for name in ("tide", "wind", "tide")]
    results = [say("tool", "west", name="wind"), say("tool", "first", tool_name="tide"), say("tool", "second")]
    trace = read([ASK, say("assistant", "", tool_calls=calls), *results])
    assert exchanges(trace) == [("tide", {}, "first"), ("wind", {}, "west"), ("tide", {}, "second")]


def test_other_lines_do_not_split_a_request_log():
    turns = [([ASK], CALL), ([ASK, CALL, RESULT], says("At 06:40."))]
    log = [{"request": {"messages": sent}, "response": {"choices": [{"message": reply}]}} for sent, reply in turns]
    trace = read([{"level": "info"}] * 3 + log, lines=True)
    assert (exchanges(trace), trace.coverage.records_not_understood) == (TIDE, 3)


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (f"<tool_call>\n```json\n{HERMES}\n```\n</tool_call>", 1),
        (f"<tool_call>[{HERMES}, {HERMES}]</tool_call>", 2),
        (f"<tool_call>\n{HERMES}\n{HERMES}\n</tool_call>", 2),
        (f'Or <tool_call>{{"name": "wind"}}</tool_call>? No.\n</think>\n\n<tool_call>{HERMES}</tool_call>', 1),
        ("<function=tide>\r\n<parameter=port>\r\nLeith\r\n</parameter>\r\n</function>", 1),
        ("<function=tide>\n<parameter=port>Leith\n</function>\n<function=tide>\n<parameter=port>Leith</parameter>", 2),
        (f"  Action: tide\n  Action Input: {json.dumps(PORT)}", 1),
    ],
)
def test_calls_in_text_as_models_really_write_them(reply, count):
    trace = read([ASK, says(reply), *[say("tool", "06:40")] * count])
    assert exchanges(trace) == TIDE * count
    assert [event for event in trace.events if (event.role, event.kind) == ("agent", "text")] == []


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("SQL Error: no such table", "failed"),
        ("Database error: locked", "failed"),
        ("sqlite3.OperationalError: locked", "failed"),
        ("(sqlite3.OperationalError) locked", "failed"),
        ("MCP error -32602: bad port", "failed"),
        ("[ERROR] no such port", "failed"),
        ('"Error: no such port"', "failed"),
        ("Traceback (most recent call last):\nKeyError: 'port'", "failed"),
        ('{"error": [], "tide": "06:40"}', "succeeded"),
        ('{"error": 0, "tide": "06:40"}', "succeeded"),
        ("Standard error of the forecast: 4 minutes", "succeeded"),
    ],
)
def test_a_look_up_fails_by_how_its_result_begins(text, status):
    assert statuses(read([ASK, says('<tool_call>{"name": "get_tide"}'), say("tool", text)])) == [status]


@pytest.mark.parametrize(
    "written",
    [
        "2026-02-03 09:00:00 UTC",
        "2026/02/03 09:00:00",
        "2026-02-03 10:00:00.000 +0100 CET",
        "2026-02-03t09:00:00z",
        "Tue, 03 Feb 2026 09:00:00 GMT",
        {"$date": "2026-02-03T09:00:00Z"},
        {"seconds": "1770109200", "nanos": 0},
    ],
)
def test_times_in_other_spellings(written):
    assert epoch(written) == epoch("2026-02-03T09:00:00Z") == 1770109200


def test_spans_with_unreadable_times_keep_their_order_and_warn():
    trace = read([one | {"start_time": "02/03/2026 09:00"} for one in run()])
    assert exchanges(trace) == TIDE
    assert "3 of 3 model and tool spans have no readable start" in trace.coverage.warnings[0]


def test_one_span_without_a_time_does_not_stop_the_sorting():
    trace = read([*run()[::-1], span(9, {}) | {"start_time": None}])
    assert (exchanges(trace), trace.turns, trace.coverage.warnings) == (TIDE, 4, [])


def test_zipkin():
    def zipkin(one):
        tags = {key: str(value) for key, value in one["attributes"].items()}
        times = {"timestamp": one["start_time"] // 1000, "duration": 500}
        return {"id": one["span_id"], "traceId": "a1", "name": "step", "localEndpoint": {}, "tags": tags, **times}

    spans = [zipkin(one) for one in run()[::-1]]
    assert exchanges(read([spans])) == TIDE
    spans[1]["tags"]["error"] = "down"
    assert statuses(read(spans)) == ["failed"]


def test_an_exporters_own_span_kind_does_not_hide_a_tool():
    attributes = {"openinference.span.kind": "TOOL", "input.value": json.dumps(PORT), "output.value": "06:40"}
    assert exchanges(read([span(1, attributes, name="tide", span_kind="INTERNAL")])) == TIDE


def test_a_tree_of_spans():
    children = [{key: one[key] for key in ("span_id", "name", "start_time", "attributes")} for one in run()]
    assert exchanges(read([span(0, {}, child_spans=children)])) == TIDE


def test_a_tool_span_under_another_name_is_known_by_its_arguments():
    last = span(3, chat([ASK, asks("c1"), answer("c1")], says("At 06:40.")))
    assert exchanges(read([run()[0], span(2, tool(name="Tool: harbour.tide")), last])) == TIDE


def spans_of(*attributes):
    return [span(number, one) for number, one in enumerate(attributes, 1)]


ASKING, CLOSING = chat([ASK], asks("c1")), chat([ASK, asks("c1"), answer("c1")], says("At 06:40."))
WHOLE_RUN = ASKING | {"gen_ai.output.messages": json.dumps([asks("c1"), answer("c1"), says("At 06:40.")])}


@pytest.mark.parametrize(
    "attributes",
    [(tool(call_id="c1"), ASKING, CLOSING), (ASKING, ASKING, tool(), CLOSING), (WHOLE_RUN, tool())],
    ids=["tool span first", "two instrumentations", "several steps in one span"],
)
def test_a_call_that_is_recorded_twice_counts_once(attributes):
    assert exchanges(read(spans_of(*attributes))) == TIDE


def test_a_call_that_is_made_twice_under_one_id_counts_twice():
    again = chat([ASK, asks("c1"), answer("c1")], asks("c1"))
    assert exchanges(read(spans_of(ASKING, tool(call_id="c1"), again, tool(call_id="c1")))) == TIDE * 2


def test_a_collectors_metrics_are_skipped():
    trace = read([*run(), {"resourceMetrics": [{}]}], lines=True)
    assert (exchanges(trace), trace.coverage.records, trace.coverage.warnings) == (TIDE, 4, [])


def test_an_external_agents_call_is_read_once_with_its_last_input():
    def report(status, **fields):
        return {"kind": "ACPToolCallEvent", "tool_call_id": "c1", "tool_kind": "execute", "status": status, **fields}

    done = report("failed", raw_output="no tests")
    trace = read([report("pending", raw_input={}), report("in_progress", raw_input={"command": "pytest"}), done, done])
    assert exchanges(trace) == [("execute", {"command": "pytest"}, "no tests")]
    assert (statuses(trace), trace.events[0].tool_kind, trace.coverage.warnings) == (["failed"], "test", [])


def test_gptme_without_timestamps_and_with_a_dash_in_a_tool_name():
    messages = [ASK, says("```shell\nls\n```"), say("system", "Ran command: `ls`")]
    messages += [says("@tide-table.get(c1): {}"), say("system", "06:40", call_id="c1")]
    assert [(call.tool, result.turn) for call, result in read(messages).calls()] == [
        ("shell", 3),
        ("tide-table.get", 5),
    ]


def test_a_data_set_row_with_its_messages_as_json_text():
    messages = [{"role": "user", "text": "Fix."}, {"role": "ai", "text": "```\nls\n```"}, {"role": "user", "text": "a"}]
    assert exchanges(read({"trajectory": json.dumps(messages)})) == [("bash", None, "a")]


def test_graded_states_stay_apart_when_their_message_ids_repeat():
    states = [{"task_id": task, "messages": [{"type": "human", "id": "1", "content": task}]} for task in "ab"]
    assert [trace.task for trace in traces_at(save(states, lines=True))] == ["a", "b"]


def fill_with_nulls(values):
    """As a data frame saves them: every object in a column has the keys of all the others."""
    objects = [value for value in values if isinstance(value, dict)]
    for key in {key for one in objects for key in one}:
        fill_with_nulls([one.setdefault(key, None) for one in objects])
    if items := [item for value in values if isinstance(value, list) for item in value]:
        fill_with_nulls(items)


@pytest.mark.parametrize("rendering", [r for r in RENDERINGS if r.format != "native"], ids=lambda r: r.name)
def test_a_log_that_went_through_a_data_frame(rendering):
    def calls(trace):
        return [(call.tool, call.command, result and (result.text, result.status)) for call, result in trace.calls()]

    filled = json.loads(json.dumps(rendering.make().value))
    fill_with_nulls([filled])
    assert calls(read(filled)) == calls(read(rendering.make().value))
