import json
import random

import pytest

from tests.formats.recordings import exchanges, outline, read, save, traces_at
from tracedig.loading import Scan

START = 1_800_000_000
ASK = {"role": "user", "content": "When is high tide?"}
TIDE = [("tide", {"port": "Leith"}, "06:40")]


def span(number, attributes, parent=None, *, name="step", trace="a1", lasts=0.5, **fields):
    return {
        "trace_id": trace,
        "span_id": f"s{number}",
        "parent_span_id": parent and f"s{parent}",
        "name": name,
        "start_time": (START + number) * 10**9,
        "end_time": int((START + number + lasts) * 10**9),
        "attributes": attributes,
        **fields,
    }


def chat(sent, received, **more):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(sent),
        "gen_ai.output.messages": json.dumps([received]),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 2,
        **more,
    }


def tool(result="06:40", call_id=None, name="tide", port="Leith"):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": json.dumps({"port": port}),
        "gen_ai.tool.call.result": result,
    }


def asks(*call_ids, name="tide", ports=("Leith",)):
    calls = zip(call_ids, ports, strict=True)
    parts = [{"type": "tool_call", "id": id, "name": name, "arguments": {"port": port}} for id, port in calls]
    return {"role": "assistant", "parts": parts}


def answer(call_id, text="06:40"):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": text}]}


def says(text):
    return {"role": "assistant", "content": text}


def run(trace="a1"):
    return [
        span(1, chat([ASK], asks("c1")), trace=trace),
        span(2, tool(call_id="c1"), trace=trace),
        span(3, chat([ASK, asks("c1"), answer("c1")], says("At 06:40.")), trace=trace),
    ]


def otlp(spans, outer="resourceSpans", inner="scopeSpans"):
    def tagged(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    listed = [
        {
            "traceId": one["trace_id"],
            "spanId": one["span_id"],
            "name": one["name"],
            "startTimeUnixNano": str(one["start_time"]),
            "attributes": [{"key": key, "value": tagged(value)} for key, value in one["attributes"].items()],
        }
        for one in spans
    ]
    return {outer: [{inner: [{"spans": listed}]}]}


def jaeger(spans):
    listed = [
        {
            "traceID": one["trace_id"],
            "spanID": one["span_id"],
            "operationName": one["name"],
            "startTime": one["start_time"] // 1000,
            "tags": [{"key": key, "value": value} for key, value in one["attributes"].items()],
        }
        for one in spans
    ]
    return {"data": [{"spans": listed}]}


def sdk(spans):
    moved = [(one, {key: one.pop(key) for key in ("trace_id", "span_id")}) for one in spans]
    return {"spans": [{**one, "context": context} for one, context in moved]}


def tempo(spans):
    return otlp(spans, "batches", "instrumentationLibrarySpans")


@pytest.mark.parametrize("container", [list, otlp, jaeger, sdk, tempo, lambda spans: [otlp([one]) for one in spans]])
def test_every_container_gives_the_same_conversation(container):
    trace = read(container(run()[::-1]))
    assert outline(trace) == [(1, "user", "text"), (2, "agent", "call"), (3, "tool", "result"), (4, "agent", "text")]
    assert exchanges(trace) == TIDE
    assert (trace.format, trace.usage.input_tokens, trace.coverage.warnings) == ("otel", 20, [])
    assert trace.events[0].time == pytest.approx(START + 1, abs=0.001)


def test_the_model_span_and_the_tool_span_describe_one_call(cases):
    (trace,) = traces_at(cases / "otel-call-in-parts-and-span.json")
    assert exchanges(trace) == [("weather", {"city": "Oslo"}, "4 C, rain")]
    assert (trace.coverage.tool_results, trace.coverage.warnings) == (1, [])


def test_lines_are_grouped_by_trace_and_other_traffic_is_skipped():
    noise = [span(number, {"http.method": "GET"}, trace="web") for number in range(10)]
    mixed = noise + [one for pair in zip(run("a1"), run("b2"), strict=True) for one in pair]
    traces = traces_at(save([otlp([one]) for one in mixed], lines=True))
    assert [(trace.trace_id, exchanges(trace)) for trace in traces] == [("run#a1", TIDE), ("run#b2", TIDE)]
    assert sum(trace.coverage.records for trace in traces) == len(mixed)


def test_spans_with_no_model_in_them_are_no_trace():
    scan = Scan([save([span(1, {"http.method": "GET"})])])
    assert not list(scan)
    assert "no GenAI" in str([*scan.skipped, *scan.refused][0])


@pytest.mark.parametrize("seed", range(30))
def test_a_loop_keeps_every_round_however_it_was_recorded(seed):
    chance = random.Random(seed)
    ids, tool_spans = chance.choice(["fresh", "reused", "none"]), chance.random() < 0.6
    window, history, spans, expected = chance.choice([2, 4, 1000]), [], [], []
    for number in range(chance.randint(1, 8)):
        call_id = {"fresh": f"c{number}", "reused": "tide:0", "none": None}[ids]
        port, result = chance.choice(["Leith", "Oban"]), chance.choice(["busy", "06:40"])
        spans.append(span(2 * number + 1, chat([ASK, *history[-window:]], asks(call_id, ports=[port]))))
        if tool_spans:
            spans.append(span(2 * number + 2, tool(result, chance.choice([call_id, None]), port=port)))
        history += [asks(call_id, ports=[port]), answer(call_id, result)]
        expected.append(("tide", {"port": port}, result))
    spans.append(span(99, chat([ASK, *history[-window:]], says("Done."))))
    chance.shuffle(spans)
    trace = read(spans)
    assert exchanges(trace) == expected
    assert trace.turns == 2 * len(expected) + 2


def test_parallel_tools_without_ids_are_matched_by_arguments():
    request = chat([ASK], asks("c1", "c2", ports=["Leith", "Oban"]))
    trace = read([span(1, request), span(2, tool("07:10", port="Oban")), span(3, tool())])
    assert exchanges(trace) == [*TIDE, ("tide", {"port": "Oban"}, "07:10")]


def test_a_person_who_repeats_themselves_is_heard_twice():
    again = {"role": "user", "content": "Go on."}
    spans = [span(1, chat([again], says("One."))), span(2, chat([says("One."), again], says("Two.")))]
    assert [event.text for event in read(spans).events] == ["Go on.", "One.", "Go on.", "Two."]


def test_nested_model_spans_count_once():
    request = chat([ASK], says("Soon."))
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 10}
    trace = read([span(1, agent), span(2, request, 1), span(3, {"gen_ai.request.model": "m"}, 2), span(4, request, 3)])
    assert (trace.turns, trace.usage.input_tokens) == (2, 10)


@pytest.mark.parametrize("parent", [2, None])
def test_an_agent_inside_a_tool_is_a_child_thread(parent):
    trace = read(
        [
            span(1, chat([ASK], asks("c0", name="pilot"))),
            span(2, tool(call_id="c0", name="pilot"), lasts=9),
            span(3, {"gen_ai.operation.name": "invoke_agent"}, parent, lasts=5),
            span(4, chat([ASK], asks("c1")), 3),
            span(5, tool(call_id="c1"), 3),
        ]
    )
    assert [(call.tool, call.thread, call.turn) for call, _ in trace.calls()] == [
        ("pilot", None, 2),
        ("tide", "pilot#1", 2),
    ]


def test_a_result_still_finds_its_call_after_another_conversation():
    aside = [{"role": "user", "content": "Name this chat."}]
    first, _, last = run()
    assert exchanges(read([first, span(2, chat(aside, says("Tides"))), last])) == TIDE


@pytest.mark.parametrize(
    "fields",
    [
        {"status": {"code": 2, "message": "no such port"}},
        {"status": {"status_code": "ERROR", "description": "no such port"}},
        {"events": [{"name": "exception", "attributes": {"exception.message": "no such port"}}]},
    ],
)
def test_a_failed_span_is_a_failed_result(fields):
    ((_, result),) = read([span(1, tool(None), **fields)]).calls()
    assert (result.status, result.text) == ("failed", "no such port")


def test_an_empty_span_is_not_an_empty_result():
    trace = read([span(1, tool(None))])
    assert (trace.coverage.tool_calls, trace.coverage.tool_results, trace.coverage.unanswered_calls) == (1, 0, 0)
    assert "content capture" in trace.coverage.warnings[0]
    first, _, last = run()
    assert exchanges(read([first, span(2, tool(None, "c1")), last])) == TIDE


ARGUMENTS = '{"port": "Leith"}'
DIALECTS = {
    "openinference": [
        {
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.text": ASK["content"],
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "tide",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": ARGUMENTS,
        },
        {"openinference": {"span": {"kind": "TOOL"}}, "tool": {"name": "tide"}, "output": {"value": "06:40"}},
    ],
    "indexed": [
        {
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": ASK["content"],
            "gen_ai.completion.0.role": "assistant",
            "gen_ai.completion.0.tool_calls.0.name": "tide",
            "gen_ai.completion.0.tool_calls.0.arguments": ARGUMENTS,
        },
        {"traceloop.span.kind": "tool", "traceloop.entity.name": "tide", "traceloop.entity.output": "06:40"},
    ],
    "adk": [
        {
            "gen_ai.request.model": "m",
            "gcp.vertex.agent.llm_request": json.dumps(
                {"contents": [{"role": "user", "parts": [{"text": ASK["content"]}]}]}
            ),
            "gcp.vertex.agent.llm_response": json.dumps(
                {
                    "content": {
                        "role": "model",
                        "parts": [{"function_call": {"name": "tide", "args": {"port": "Leith"}}}],
                    }
                }
            ),
        },
        {"gen_ai.tool.name": "tide", "gcp.vertex.agent.tool_response": "06:40"},
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "(merged tools)"},
    ],
    "vercel": [
        {
            "ai.model.id": "m",
            "ai.prompt.messages": json.dumps([ASK]),
            "ai.response.toolCalls": json.dumps([{"toolCallId": "c1", "toolName": "tide", "args": ARGUMENTS}]),
        },
        {"ai.toolCall.name": "tide", "ai.toolCall.id": "c1", "ai.toolCall.result": "06:40"},
    ],
    "hermes": [chat([ASK], says(f'<tool_call>{{"name": "tide", "arguments": {ARGUMENTS}}}</tool_call>')), tool()],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects(dialect):
    trace = read([span(number, attributes) for number, attributes in enumerate(DIALECTS[dialect], 1)])
    assert (trace.task, exchanges(trace), trace.turns) == (ASK["content"], TIDE, 3)


def test_indices_sort_as_numbers():
    attributes = {"gen_ai.request.model": "m"}
    for index in sorted(range(12), key=str):
        attributes |= {f"gen_ai.prompt.{index}.role": "user", f"gen_ai.prompt.{index}.content": f"line {index}"}
    assert [event.text for event in read([span(1, attributes)]).events[:12]] == [f"line {n}" for n in range(12)]


def test_content_in_events_and_log_records():
    choice = {"message": {"tool_calls": [{"id": "c1", "function": {"name": "tide", "arguments": ARGUMENTS}}]}}
    log = {"traceId": "a1", "spanId": "s1", "eventName": "gen_ai.choice", "body": {"stringValue": json.dumps(choice)}}
    events = [{"name": "gen_ai.user.message", "attributes": {"content": ASK["content"]}}]
    records = [span(1, {"gen_ai.operation.name": "chat"}, events=events), span(2, tool(call_id="c1"))]
    trace = read([*records, {"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]}], lines=True)
    assert (trace.task, exchanges(trace), trace.turns, trace.coverage.records_read) == (ASK["content"], TIDE, 3, 3)


def test_a_growing_react_prompt_is_told_once():
    prompt, step = "Question: high tide?\nThought:", f"Look it up.\nAction: tide\nAction Input: {ARGUMENTS}"
    prompts = [prompt, f"{prompt}{step}\nObservation: 06:40\nThought:"]
    first, second = ([{"role": "user", "content": text}] for text in prompts)
    trace = read([span(1, chat(first, says(step))), span(2, chat(second, says("Final Answer: 06:40")))])
    assert (exchanges(trace), trace.turns) == (TIDE, 4)


def test_copies_and_cycles_of_spans_do_no_harm():
    spans = run()
    spans[0]["parent_span_id"], spans[2]["parent_span_id"] = "s1", "s9"
    trace = read(spans + spans)
    assert (exchanges(trace), trace.coverage.records_skipped) == (TIDE, {"copy of another record": 3})


def test_an_observation_is_not_given_to_another_conversations_call():
    aside = [{"role": "user", "content": "Ask the harbour master."}]
    observed = {"role": "user", "content": "Observation: 06:40"}
    trace = read(
        [
            span(1, chat([ASK], says("Running my script."))),
            span(2, chat(aside, asks("c1"))),
            span(3, chat([ASK, says("Running my script."), observed], says("Done."))),
        ]
    )
    assert (exchanges(trace), trace.coverage.orphan_results) == ([("tide", {"port": "Leith"}, None)], 1)
