"""Invented runs in the formats of the benchmarks, and ways to write and read them."""

import json
from pathlib import Path

from tracedig.loading import Scan


def write(path, value):
    """Bytes and text as they are, a list in a `.jsonl` as lines, and anything else as one document."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(value, str | bytes):
        value = lines(value) if path.suffix == ".jsonl" else json.dumps(value)
    path.write_bytes(value.encode() if isinstance(value, str) else value)
    return str(path)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def scanned(*paths, **options):
    scan = Scan([str(path) for path in paths], **options)
    return list(scan), scan


def read_one(value, name="run.json"):
    (trace,), _ = scanned(write(name, value))
    return trace


def chat(task="Count the café's tables."):
    call = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "wc -l tables"}'}}
    return [
        {"role": "user", "content": task},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "12 tables"},
        {"role": "assistant", "content": "There are 12."},
    ]


def tau_bench_run(task_id=7, trial=0, reward=0.0):
    task = {
        "actions": [{"name": "renew_loan", "kwargs": {"loan_id": "SECRET-L2"}}],
        "instruction": "SECRET: you want three more weeks.",
        "outputs": ["SECRET-21"],
    }
    checks = {"info": {"r_actions": 0.0, "outputs": {"SECRET-21": False}}}
    traj = [{"role": "system", "content": "Library rules."}, *chat(), {"role": "user", "content": "###STOP###"}]
    info = {"task": task, "reward_info": checks}
    return {"task_id": task_id, "trial": trial, "reward": reward, "info": info, "traj": traj}


def tau2_task(task_id="4"):
    action = {"name": "renew_loan", "arguments": {"loan_id": "SECRET-L2"}, "requestor": "assistant"}
    return {
        "id": task_id,
        "description": {"purpose": "SECRET purpose"},
        "user_scenario": {"instructions": {"domain": "library", "reason_for_call": "SECRET: renew the atlas."}},
        "evaluation_criteria": {"actions": [action], "communicate_info": ["SECRET-21"]},
    }


def tau2_simulation(task_id="4", trial=1):
    def calling(role, call_id, name):
        call = {"id": call_id, "name": name, "arguments": {"loan_id": "L1"}, "requestor": role}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}
        return {"role": role, "content": None, "tool_calls": [call], "usage": usage, "cost": 0.5}

    reward = {
        "reward": 0.0,
        "db_check": {"db_match": False},
        "action_checks": [{"action": tau2_task()["evaluation_criteria"]["actions"][0], "action_match": False}],
        "communicate_checks": [{"info": "SECRET-21", "met": False}],
    }
    messages = [
        {"role": "assistant", "content": "Hello.", "timestamp": "2025-01-01T00:00:10"},
        {"role": "user", "content": "Renew my loan."},
        calling("assistant", "a", "renew_loan") | {"content": "Renewing it."},
        {"role": "tool", "id": "a", "content": "This loan is overdue", "error": True},
        calling("user", "b", "check_library_card"),
        {"role": "tool", "id": "b", "content": "Card is valid", "error": False, "requestor": "user"},
    ]
    facts = {"task_id": task_id, "trial": trial, "termination_reason": "max_steps"}
    return facts | {"reward_info": reward, "messages": messages}


SWE_PROMPT = "Solve this.\nISSUE:\nTotals are off by one.\n\nINSTRUCTIONS:\nWork alone."
SWE_STEPS = [
    ("Look first.", "open shop/total.py", "[File: /repo/shop/total.py (2 lines total)]\n1:raise ValueError('x')"),
    ("Fix it.", "edit 1:1\nreturn n + 1\nend_of_edit", "Your proposed edit has introduced a syntax error."),
    ("Try it.", "python repro.py", "Traceback (most recent call last):\nKeyError: 'n'"),
    ("Done.", "submit", "diff --git a/shop/total.py b/shop/total.py"),
]
SWE_FOOTER = "\n(Open file: /repo/shop/total.py)\n(Current directory: /repo)\nbash-$"


def swe_row(instance="shop__till-1"):
    messages = [
        {"role": "system", "text": None, "system_prompt": "You edit code."},
        {"role": "user", "text": SWE_PROMPT},
    ]
    for thought, action, observation in SWE_STEPS:
        messages.append({"role": "ai", "text": f"{thought}\n```\n{action}\n```"})
        messages.append({"role": "user", "text": observation + SWE_FOOTER})
    facts = {"instance_id": instance, "model_name": "small", "exit_status": "submitted (exit_cost)"}
    return facts | {"target": False, "trajectory": messages[:-1], "generated_patch": "+1", "eval_logs": "SECRET log"}


def swe_history():
    messages = [{"role": "system", "content": "You edit code."}, {"role": "user", "content": SWE_PROMPT}]
    for number, (thought, action, observation) in enumerate(SWE_STEPS):
        call = {"id": f"c{number}", "function": {"name": "bash", "arguments": "{}"}}
        reply = {"role": "assistant", "content": thought, "thought": thought, "action": action, "tool_calls": [call]}
        messages += [reply, {"role": "tool", "content": observation + SWE_FOOTER, "tool_call_ids": [f"c{number}"]}]
    return {"history": [message | {"agent": "main"} for message in messages]}


def swe_traj():
    state = json.dumps({"open_file": "/repo/shop/total.py"})
    steps = [{"thought": t, "action": a + "\n", "observation": o, "state": state} for t, a, o in SWE_STEPS]
    stats = {"tokens_sent": 900, "tokens_received": 80, "instance_cost": 0.25}
    return swe_history() | {"trajectory": steps, "info": {"exit_status": "submitted", "model_stats": stats}}


def mini_v1(instance="shop__till-1"):
    def reply(*commands):
        return {"role": "assistant", "content": "THOUGHT: next.\n" + "".join(f"\n```bash\n{c}\n```" for c in commands)}

    messages = [
        {"role": "system", "content": "Reply like so:\n```bash\nls\n```"},
        {"role": "user", "content": "<pr_description>\nTotals are off.\n</pr_description>\nWork alone."},
        reply("ls", "pwd"),
        {"role": "user", "content": "Give exactly one action."},
        reply("pytest -q"),
        {"role": "user", "content": "<returncode>1</returncode>\n<output>\n1 failed\n</output>"},
        reply("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff"),
        {"role": "user", "content": "diff --git a/x b/x"},
    ]
    info = {"exit_status": "Submitted", "submission": "diff --git a/x b/x"}
    return {"trajectory_format": "mini-swe-agent-1", "instance_id": instance, "info": info, "messages": messages}


def group_chat():
    history = [
        {"role": "assistant", "name": "Planner", "content": "Run:\n```sh\npip list\n```\n```python\nprint(1/0)\n```"},
        {"role": "user", "name": "Computer_terminal", "content": "exitcode: 1 (execution failed)\nCode output: boom"},
        {"role": "user", "name": "Checker", "content": "One could run\n```python\nprint(2)\n```"},
        {"role": "user", "name": "Planner", "content": "It is 2."},
        {"role": "user", "name": "Computer_terminal", "content": "Nothing here can be run."},
    ]
    labels = {"mistake_agent": "LABEL", "mistake_step": "2", "mistake_reason": "LABEL reason"}
    return {"question": "How many?", "history": history, "is_correct": False, "ground_truth": "SECRET 3"} | labels


def benchmark_runs():
    return {
        "tau2.json": tau2_simulation() | {"task": tau2_task()},
        "tau-bench.json": tau_bench_run(),
        "row.json": swe_row(),
        "history.traj": swe_history(),
        "steps.traj": swe_traj(),
        "mini.traj.json": mini_v1(),
        "team.json": group_chat(),
    }
