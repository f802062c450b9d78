"""The run as coding agents leave it on disk."""

import html
import json
import shlex

from tests.formats.logs import say
from tests.formats.renderings.chat import conversation, response_items, result_block, use_block
from tests.formats.renderings.run import CLOSING, EDIT, MODULE, NEW, OLD, STEPS, TASK, Log, iso, renders

PATCH = f"*** Begin Patch\n*** Update File: {MODULE}\n@@\n-    {OLD}\n+    {NEW}\n*** End Patch"


def gptme_result(step):
    ending = f"\nReturn code: {step.code}" if step.code else ""
    body = f"```stdout\n{step.output}\n```" if step.output else "No output"
    return f"Ran command: `{step.command}`\n\n{body}\n{ending}"


def gptme_log(turns):
    return Log([message | {"timestamp": iso(n)[:-1]} for n, message in enumerate(conversation(turns))])


@renders(
    "gptme",
    fence=lambda s: f"```shell\n{s.command}\n```",
    old_fence=lambda s: f"```bash\n{s.command}\n```",
    at=lambda s: f"@shell({s.id}): {s.json}",
    at_literal=lambda s: f"@shell(functions.shell:0): {s.arguments!r}",
    xml=lambda s: f"<tool-use>\n<shell>\n{html.escape(s.command)}\n</shell>\n</tool-use>",
    invoke=lambda s: f'<function_calls><invoke name="shell">{s.command}</invoke></function_calls>',
)
def gptme(call):
    return gptme_log(lambda s: [say("assistant", f"{s.said}\n\n{call(s)}"), say("system", gptme_result(s))])


@renders("gptme", file_tools=True)
def patch_tool():
    def turns(step):
        call, result = f"```shell\n{step.command}\n```", gptme_result(step)
        if step is EDIT:
            call = f"```patch {MODULE}\n<<<<<<< ORIGINAL\n{OLD}\n=======\n{NEW}\n>>>>>>> UPDATED\n```"
            result = f"Patch successfully applied to {MODULE}"
        return [say("assistant", f"{step.said}\n\n{call}"), say("system", result)]

    return gptme_log(turns)


def file_tool(step, read, edit, shell):
    if step.kind == "read":
        return read, {"file_path": step.paths[0]}
    if step is EDIT:
        return edit, {"file_path": MODULE, "old_string": OLD, "new_string": NEW}
    return shell, step.arguments


@renders("claude_code", file_tools=True, stored="sessionId", headless="session_id")
def claude_code(session_key):
    def turns(step):
        name, arguments = file_tool(step, "Read", "Edit", "Bash")
        output = f"Exit code 1\n{step.output}" if step.code and name == "Bash" else step.output
        return [
            say("assistant", [{"type": "text", "text": step.said}], id=f"msg_{step.id}"),
            say("assistant", [use_block(step, name, arguments)], id=f"msg_{step.id}"),
            say("user", [result_block(step, output)]),
        ]

    lines = [
        {"type": message["role"], "uuid": f"u{n}", session_key: "s1", "message": message}
        for n, message in enumerate(conversation(turns)[1:])
    ]
    if session_key == "session_id":
        return Log([{"type": "system", "subtype": "init", session_key: "s1"}, *lines, {"type": "result"}])
    return Log([{"type": "file-history-snapshot"}, *(line | {"timestamp": iso(n)} for n, line in enumerate(lines))])


def codex_items(step, name, arguments, output, kind="function_call"):
    field = "arguments" if kind == "function_call" else "input"
    call = {"type": kind, "call_id": step.id, "name": name, field: arguments}
    return [response_items(step)[0], call, {"type": f"{kind}_output", "call_id": step.id, "output": output}]


def codex_command(step):
    if step is EDIT:
        return codex_items(
            step, "apply_patch", PATCH, f"Success. Updated the following files:\nM {MODULE}", "custom_tool_call"
        )
    output = (
        f"Chunk ID: {step.id}\nWall time: 0.1 seconds\nProcess exited with code {step.code}\nOutput:\n{step.output}"
    )
    return codex_items(step, "exec_command", json.dumps({"cmd": step.command}), output)


def codex_script(step):
    call = f"apply_patch({json.dumps(PATCH)})" if step is EDIT else f"exec_command({{cmd: {json.dumps(step.command)}}})"
    texts = [f"Script {'failed' if step.code else 'completed'}\nOutput:\n", step.output]
    blocks = [{"type": "input_text", "text": text} for text in texts]
    return codex_items(step, "exec", f"text(await tools.{call});", blocks, "custom_tool_call")


def codex_argv(step):
    argv = ["apply_patch", PATCH] if step is EDIT else ["bash", "-lc", step.command]
    output = json.dumps({"output": step.output, "metadata": {"exit_code": step.code}})
    return codex_items(step, "shell", json.dumps({"command": argv}), output)


@renders("codex", file_tools=True, enveloped=codex_command, script=codex_script)
def rollout(turns):
    entries = [("session_meta", {"id": "s1"}), *(("response_item", item) for item in conversation(turns)[1:])]
    return Log([{"timestamp": iso(n), "type": kind, "payload": payload} for n, (kind, payload) in enumerate(entries)])


@renders("codex", file_tools=True)
def flat():
    header = {"id": "s1", "timestamp": iso(0), "instructions": None}
    return Log([header, {"record_type": "state"}, *conversation(codex_argv)[1:]])


@renders("codex", file_tools=True)
def single_object():
    return Log(items := conversation(codex_argv)[1:], {"session": {"id": "s1"}, "items": items})


@renders("codex")
def exec_json():
    items = [{"type": "user_message", "text": TASK}]
    for step in STEPS:
        run = {"type": "command_execution", "command": shlex.join(["bash", "-lc", step.command])}
        ended = {"aggregated_output": step.output, "exit_code": step.code, "status": "completed"}
        items += [{"type": "agent_message", "text": step.said}, run | ended]
    items.append({"type": "agent_message", "text": CLOSING})
    lines = [{"type": "item.completed", "item": {"id": f"item_{n}", **item}} for n, item in enumerate(items)]
    return Log([{"type": "thread.started", "thread_id": "s1"}, *lines, {"type": "turn.completed"}])


def gemini_messages():
    messages = [{"id": "m0", "type": "user", "content": [{"text": TASK}]}]
    for step in STEPS:
        name, arguments = file_tool(step, "read_file", "replace", "run_shell_command")
        failed = step.code and step.kind == "read"
        output = f"Output: {step.output}\nExit Code: {step.code}" if step.kind == "test" else step.output
        response = {"functionResponse": {"id": step.id, "response": {"error" if failed else "output": output}}}
        call = {"id": step.id, "name": name, "args": arguments, "result": [response]}
        call["status"] = "error" if failed else "success"
        messages.append({"id": f"m{step.id}", "type": "gemini", "content": step.said, "toolCalls": [call]})
    return [*messages, {"id": "m9", "type": "gemini", "content": CLOSING}]


GEMINI_HEADER = {"sessionId": "s1", "projectHash": "abc", "startTime": iso(0)}


@renders("gemini_cli", file_tools=True)
def document():
    return Log(messages := gemini_messages(), GEMINI_HEADER | {"messages": messages})


@renders("gemini_cli", file_tools=True)
def append_log():
    versions = [version for message in gemini_messages() for version in (message | {"toolCalls": []}, message)]
    return Log([dict(GEMINI_HEADER), *versions, {"$set": {"lastUpdated": iso(9)}}])


@renders("openhands")
def v0():
    events = [{"source": "user", "action": "message", "args": {"content": TASK}}]
    for step in STEPS:
        action = {"source": "agent", "action": "run", "args": {"command": step.command, "thought": step.said}}
        extras = {"command": step.command, "metadata": {"exit_code": step.code}}
        seen = {"source": "agent", "observation": "run", "cause": len(events), "content": step.output, "extras": extras}
        events += [action, seen]
    events.append({"source": "agent", "action": "message", "args": {"content": CLOSING}})
    return Log(events := [{"id": n, "timestamp": iso(n)[:-1], **event} for n, event in enumerate(events)], events)


@renders("openhands")
def v1():
    def text(words):
        return [{"type": "text", "text": words}]

    events = [{"kind": "MessageEvent", "source": "user", "llm_message": say("user", text(TASK))}]
    for step in STEPS:
        tool = {"tool_name": "terminal", "tool_call_id": step.id}
        action = {"action": step.arguments, "thought": text(step.said), "llm_response_id": f"r{step.id}"}
        seen = {"content": text(step.output), "is_error": False, "exit_code": step.code}
        events += [
            {"kind": "ActionEvent", "source": "agent", "tool_call": {"arguments": step.json}, **tool, **action},
            {"kind": "ObservationEvent", "source": "environment", "observation": seen, **tool},
        ]
    events.append({"kind": "MessageEvent", "source": "agent", "llm_message": say("assistant", text(CLOSING))})
    return Log([{"id": f"e{n}", "timestamp": iso(n)[:-1], **event} for n, event in enumerate(events)])
