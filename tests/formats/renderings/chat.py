"""The run as model APIs and prompts write it."""

import json

from tests.formats.logs import say
from tests.formats.renderings.run import CLOSING, STEPS, SYSTEM, TASK, Log, renders


def conversation(turns):
    """`turns` gives the messages of one step."""
    middle = [message for step in STEPS for message in turns(step)]
    return [say("system", SYSTEM), say("user", TASK), *middle, say("assistant", CLOSING)]


def chat_call(step):
    return {"id": step.id, "type": "function", "function": {"name": "bash", "arguments": step.json}}


def chat_messages():
    return conversation(
        lambda s: [say("assistant", s.said, tool_calls=[chat_call(s)]), say("tool", s.output, tool_call_id=s.id)]
    )


@renders("openai_chat")
def lines():
    return Log(chat_messages())


@renders("openai_chat")
def request():
    messages = chat_messages()
    return Log(messages, {"request": {"model": "small-1", "messages": messages}})


@renders("openai_chat")
def legacy():
    def turns(step):
        call = say("assistant", step.said, function_call=chat_call(step)["function"])
        return [call, say("function", step.output, name="bash")]

    return Log(messages := conversation(turns), messages)


def tags(step):
    return f"<function=bash>\n<parameter=command>\n{step.command}\n</parameter>\n"


def hermes(step):
    return f"<tool_call>\n{json.dumps({'name': 'bash', 'arguments': step.arguments})}\n</tool_call>"


def invoke(step):
    inner = f'<invoke name="bash">\n<parameter name="command">{step.command}</parameter>\n</invoke>'
    return f"<function_calls>\n{inner}\n</function_calls>"


def react_json(step):
    return f"Action:\n```json\n{json.dumps({'action': 'bash', 'action_input': step.arguments})}\n```"


RESPONSE = "<tool_response>\n{}\n</tool_response>"


@renders(
    "openai_chat",
    hermes=(hermes, RESPONSE),
    hermes_literal_unclosed=(lambda s: f"<tool_call>\n{ {'name': 'bash', 'arguments': s.arguments}!r}", RESPONSE),
    function_tags=(tags, "EXECUTION RESULT of [bash]:\n{}"),
    qwen_xml=(lambda s: f"<tool_call>\n{tags(s)}</function>\n</tool_call>", RESPONSE),
    invoke=(invoke, "OBSERVATION:\n{}"),
    react=(lambda s: f"Action 1: bash[{s.command}]", "Observation 1: {}"),
    react_lines=(lambda s: f"Action: bash\nAction Input: {s.command}", "Observation: {}"),
    react_json=(react_json, "Observation: {}"),
)
def in_text(syntax):
    call, result = syntax
    messages = conversation(lambda s: [say("assistant", f"{s.said}\n{call(s)}"), say("user", result.format(s.output))])
    return Log(messages, {"messages": messages})


@renders("openai_chat")
def sharegpt():
    speakers = {"system": "system", "user": "human", "assistant": "gpt", "tool": "tool"}
    messages = conversation(
        lambda s: [say("assistant", f"{s.said}\n{hermes(s)}"), say("tool", RESPONSE.format(s.output))]
    )
    turns = [{"from": speakers[message["role"]], "value": message["content"]} for message in messages]
    return Log(turns, {"conversations": turns})


def response_items(step):
    return [
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.said}]},
        {"type": "function_call", "id": f"fc_{step.id}", "call_id": step.id, "name": "bash", "arguments": step.json},
        {"type": "function_call_output", "call_id": step.id, "output": step.output},
    ]


@renders("openai_responses")
def items():
    return Log(found := conversation(response_items), {"input": found})


def use_block(step, name="bash", arguments=None):
    return {"type": "tool_use", "id": step.id, "name": name, "input": arguments or step.arguments}


def result_block(step, output):
    return {"type": "tool_result", "tool_use_id": step.id, "content": output, "is_error": bool(step.code)}


@renders("anthropic")
def blocks():
    def turns(step):
        reply = say("assistant", [{"type": "text", "text": step.said}, use_block(step)])
        return [reply, say("user", [result_block(step, step.output)])]

    return Log(messages := conversation(turns)[1:], {"system": SYSTEM, "messages": messages})
