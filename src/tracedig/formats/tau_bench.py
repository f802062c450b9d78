"""tau-bench: runs with a chat under `traj`, a `reward`, and the grader's knowledge under `info`."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.messages import add_messages
from tracedig.formats.origin import Origin
from tracedig.formats.tool_kinds import tool_kind
from tracedig.formats.values import as_dict, as_float, as_id, as_int, as_list, as_str, as_text, dicts, dig, outcome_of
from tracedig.trace import Action, Reference, Role, Trace

_USER_STOP = "###STOP###"
_LONGEST_TASK_IN_NAME = 40


def sniff(value: Any) -> bool:
    return isinstance(dig(value, "traj"), list) and "task_id" in value


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    builder, info = TraceBuilder("tau_bench"), as_dict(value.get("info"))
    add_messages(builder, value["traj"])
    trace = builder.trace
    trace.task_id, trace.trial = as_id(value["task_id"]), as_int(value.get("trial"))
    trace.trace_id = run_name(trace)
    trace.outcome = outcome_of(value.get("reward"))
    trace.reference = _reference(info)
    if not value["traj"]:
        builder.warn("the run has no messages")
    if info.get("error"):
        trace.ending, trace.stopped_by = "error", "error"
    elif trace.events and trace.events[-1].role == "user" and _USER_STOP in trace.events[-1].text:
        trace.stopped_by = "user"
    elif trace.events and trace.events[-1].kind == "result" and tool_kind(trace.events[-1].tool or "") == "escalate":
        trace.stopped_by = "agent"
    yield builder.finish()


def run_name(trace: Trace) -> str:
    """A name for a run within its file, or nothing where the task's id is too long to serve."""
    if trace.task_id is None or len(trace.task_id) > _LONGEST_TASK_IN_NAME:
        return ""
    return f"task{trace.task_id}" + ("" if trace.trial is None else f"-trial{trace.trial}")


def expected_action(name: Any, arguments: Any, by: Role = "agent", matched: bool | None = None) -> Action:
    tool, fields = as_str(name), as_dict(arguments)
    return Action(tool, fields, tool_kind(tool, fields), by, matched=matched)


def _reference(info: dict[str, Any]) -> Reference | None:
    task, checks = as_dict(info.get("task")), as_dict(dig(info, "reward_info", "info"))
    if not task:
        return None
    state = as_float(checks.get("r_actions"))
    actions = [expected_action(action.get("name"), action.get("kwargs")) for action in dicts(task.get("actions"))]
    return Reference(
        actions=actions if isinstance(task.get("actions"), list) else None,
        must_say=[as_text(output) for output in as_list(task.get("outputs"))],
        failed_checks=[f"did not say: {text}" for text, said in as_dict(checks.get("outputs")).items() if not said],
        state_matched=None if state is None else state == 1,
        scenario=as_str(task.get("instruction")) or None,
    )
