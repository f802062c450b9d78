"""The run as evaluation harnesses record it."""

import json

from tests.formats.logs import say
from tests.formats.renderings.chat import chat_call, chat_messages, conversation, tags
from tests.formats.renderings.run import CLOSING, STEPS, SYSTEM, TASK, Log, renders


@renders("native")
def events():
    found = [{"role": "user", "text": TASK}]
    for step in STEPS:
        found += [
            {"role": "agent", "text": step.said},
            {"kind": "call", "tool": "bash", "call_id": step.id, "arguments": step.arguments},
            {"kind": "result", "call_id": step.id, "text": step.output, "exit_code": step.code},
        ]
    found.append({"role": "agent", "text": CLOSING})
    return Log(found, {"tracedig": 1, "events": found})


@renders("tau_bench")
def episode():
    return Log(messages := chat_messages(), {"task_id": 1, "trial": 0, "reward": 0.0, "info": {}, "traj": messages})


@renders("tau2", simulation=False, results=True)
def tau2(in_results_file):
    def turns(step):
        call = {"id": step.id, "name": "bash", "arguments": step.arguments, "requestor": "assistant"}
        result = say("tool", step.output, id=step.id, requestor="assistant", error=bool(step.code))
        return [say("assistant", step.said, tool_calls=[call]), result]

    messages = conversation(turns)[1:]
    run = {"task_id": "1", "reward_info": {"reward": 0.0}, "messages": messages}
    return Log(messages, {"info": {}, "tasks": [{"id": "1"}], "simulations": [run]} if in_results_file else run)


@renders("swe_agent")
def traj():
    steps = [{"thought": s.said, "response": s.said, "action": s.command, "observation": s.output} for s in STEPS]
    steps.append({"thought": CLOSING, "response": CLOSING, "action": "submit", "observation": ""})
    history = [say("system", SYSTEM, agent="main"), say("user", TASK, agent="main")]
    return Log(steps, {"trajectory": steps, "history": history, "info": {"exit_status": "submitted"}})


@renders("swe_agent")
def row():
    messages = [{"role": "system", "system_prompt": SYSTEM}, {"role": "user", "text": TASK}]
    for step in STEPS:
        messages += [
            {"role": "ai", "text": f"{step.said}\n```\n{step.command}\n```"},
            {"role": "user", "text": step.output},
        ]
    messages.append({"role": "ai", "text": f"{CLOSING}\n```\nsubmit\n```"})
    return Log(messages, {"instance_id": "post-1", "trajectory": messages, "target": False})


def mini_v1(step):
    result = f"<returncode>{step.code}</returncode>\n<output>\n{step.output}\n</output>"
    return [say("assistant", f"{step.said}\n\n```bash\n{step.command}\n```"), say("user", result)]


def mini_v2(step):
    actions = {"actions": [{"command": step.command, "tool_call_id": step.id}]}
    result = json.dumps({"returncode": step.code, "output": step.output})
    return [
        say("assistant", step.said, tool_calls=[chat_call(step)], extra=actions),
        say("tool", result, tool_call_id=step.id, extra={"returncode": step.code, "raw_output": step.output}),
    ]


@renders("mini_swe_agent", v1=(mini_v1, "mini-swe-agent-1"), v2=(mini_v2, "mini-swe-agent-1.1"))
def mini(version):
    return Log(
        messages := conversation(version[0]), {"trajectory_format": version[1], "info": {}, "messages": messages}
    )


@renders("who_and_when")
def group_chat():
    def turns(step):
        result = (
            f"exitcode: {step.code} (execution {'failed' if step.code else 'succeeded'})\nCode output: {step.output}"
        )
        call = say("assistant", f"{step.said}\n```sh\n{step.command}\n```", name="Programmer")
        return [call, say("user", result, name="Computer_terminal")]

    history = conversation(turns)[2:]
    history[-1]["name"] = "Programmer"
    return Log(history, {"question": TASK, "history": history})


def atif_calls(step):
    call = {"tool_call_id": step.id, "function_name": "bash", "arguments": step.arguments}
    return {"message": step.said, "tool_calls": [call]}, {"source_call_id": step.id}


def terminus(step):
    reply = {"analysis": step.said, "plan": "Go on.", "commands": [{"keystrokes": f"{step.command}\n"}]}
    return {"message": json.dumps(reply)}, {}


@renders(
    "atif",
    calls=atif_calls,
    function_tags=lambda s: ({"message": f"{s.said}\n{tags(s)}</function>"}, {}),
    terminus=terminus,
)
def atif(syntax):
    steps = [{"source": "user", "message": TASK}]
    for step in STEPS:
        reply, link = syntax(step)
        steps.append({"source": "agent", **reply, "observation": {"results": [{"content": step.output, **link}]}})
    steps.append({"source": "agent", "message": CLOSING})
    steps = [{"step_id": n, **step} for n, step in enumerate(steps, 1)]
    return Log(steps, {"schema_version": "ATIF-v1.6", "session_id": "s1", "agent": {"name": "demo"}, "steps": steps})


@renders("inspect_ai")
def json_log():
    def turns(step):
        call = {"id": step.id, "function": "bash", "arguments": step.arguments, "type": "function"}
        return [
            say("assistant", step.said, tool_calls=[call]),
            say("tool", step.output, tool_call_id=step.id, function="bash"),
        ]

    sample = {"id": 1, "epoch": 1, "input": TASK, "messages": conversation(turns)}
    header = {"version": 2, "status": "success", "eval": {"task": "postage", "model": "small-1"}}
    return Log(sample["messages"], header | {"samples": [sample]})
