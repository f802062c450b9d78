"""The run as tracing libraries export it: one record for each model call and each tool call."""

import json

from tests.formats.renderings.chat import chat_messages
from tests.formats.renderings.run import STEPS, Log, iso, renders

NANOSECONDS = 1_770_000_000 * 10**9
LANGCHAIN_TYPES = {"system": "system", "user": "human", "assistant": "ai", "tool": "tool"}


def activity(messages, model_call, tool_call):
    """Each model call with all the messages before it, then the tool call that it asked for."""
    records = []
    for number, position in enumerate(range(2, len(messages), 2)):
        records.append(model_call(messages[:position], messages[position]))
        records += [tool_call(step) for step in STEPS[number : number + 1]]
    return records


def langchain_messages():
    found = []
    for number, message in enumerate(chat_messages()):
        fields = {"type": LANGCHAIN_TYPES[message["role"]], "content": message["content"], "id": f"m{number}"}
        if message["role"] == "tool":
            fields |= {"tool_call_id": message["tool_call_id"], "status": "success"}
        for call in message.get("tool_calls", []):
            arguments = json.loads(call["function"]["arguments"])
            fields["tool_calls"] = [{"name": "bash", "args": arguments, "id": call["id"], "type": "tool_call"}]
        found.append(fields)
    return found


def constructor(fields):
    name = "AI" if fields["type"] == "ai" else fields["type"].title()
    return {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", "schema", "messages", f"{name}Message"],
        "kwargs": fields,
    }


@renders("langchain", flat=dict, data=lambda fields: {"type": fields["type"], "data": fields}, constructor=constructor)
def langchain(serialise):
    return Log(messages := [serialise(fields) for fields in langchain_messages()], {"messages": messages})


@renders("langsmith")
def runs():
    def model_call(sent, reply):
        outputs = {"generations": [[{"message": reply}]]}
        return {"run_type": "llm", "name": "Chat", "inputs": {"messages": [sent]}, "outputs": outputs}

    def tool_call(step):
        output = {"type": "tool", "content": step.output, "tool_call_id": step.id}
        return {"run_type": "tool", "name": "bash", "inputs": step.arguments, "outputs": {"output": output}}

    found = activity([constructor(fields) for fields in langchain_messages()], model_call, tool_call)
    return Log(
        [
            run | {"id": f"r{n}", "trace_id": "t1", "dotted_order": f"20260203T0900{n:02}Zr{n}", "start_time": iso(n)}
            for n, run in enumerate(found)
        ]
    )


@renders("langfuse")
def download():
    found = activity(
        chat_messages(),
        lambda sent, reply: {"type": "GENERATION", "name": "chat", "input": sent, "output": reply},
        lambda step: {"type": "TOOL", "name": "bash", "input": step.json, "output": step.output},
    )
    found = [item | {"id": f"o{n}", "traceId": "t1", "startTime": iso(n)} for n, item in enumerate(found)]
    return Log(found, {"trace": {"id": "t1"}, "observations": found})


def parts(message):
    if message["role"] == "tool":
        found = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
    else:
        found = [{"type": "text", "content": message["content"]}]
    found += [{"type": "tool_call", "id": call["id"], **call["function"]} for call in message.get("tool_calls", [])]
    return {"role": message["role"], "parts": found}


def genai_model(sent, reply):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([parts(message) for message in sent]),
        "gen_ai.output.messages": json.dumps([parts(reply)]),
    }


def genai_tool(step):
    fields = {"name": "bash", "call.id": step.id, "call.arguments": step.json, "call.result": step.output}
    return {"gen_ai.operation.name": "execute_tool"} | {f"gen_ai.tool.{key}": value for key, value in fields.items()}


def inference_model(sent, reply):
    attributes = {"openinference.span.kind": "LLM"}
    for side, messages in (("input", sent), ("output", [reply])):
        for number, message in enumerate(messages):
            fields = {key: value for key, value in message.items() if key != "tool_calls"}
            for call in message.get("tool_calls", []):
                fields["tool_calls.0.tool_call.id"] = call["id"]
                fields |= {f"tool_calls.0.tool_call.function.{key}": value for key, value in call["function"].items()}
            attributes |= {f"llm.{side}_messages.{number}.message.{key}": value for key, value in fields.items()}
    return attributes


def inference_tool(step):
    return {
        "openinference.span.kind": "TOOL",
        "tool.name": "bash",
        "input.value": step.json,
        "output.value": step.output,
    }


@renders("otel", genai=(genai_model, genai_tool), openinference=(inference_model, inference_tool))
def otlp(convention):
    spans = [
        {
            "traceId": "ab" * 16,
            "spanId": f"{n + 1:016x}",
            "name": "step",
            "startTimeUnixNano": str(NANOSECONDS + n * 10**9),
            "endTimeUnixNano": str(NANOSECONDS + n * 10**9 + 5 * 10**8),
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
        }
        for n, attributes in enumerate(activity(chat_messages(), *convention))
    ]
    return Log(spans, {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
