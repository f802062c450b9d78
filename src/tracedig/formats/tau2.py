"""tau2-bench: a results file of many simulations, or one simulation with its task."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.tau_bench import expected_action, run_name
from tracedig.formats.values import (
    as_dict,
    as_float,
    as_id,
    as_int,
    as_list,
    as_str,
    as_text,
    dicts,
    dig,
    epoch,
    outcome_of,
)
from tracedig.trace import Action, Reference, Role, StoppedBy, Trace, Usage

_ROLES: dict[str, Role] = {"assistant": "agent", "user": "user", "system": "system"}
_ENDINGS: dict[str, StoppedBy] = {"user_stop": "user", "agent_stop": "agent", "max_steps": "limit", "timeout": "limit"}


def sniff(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if isinstance(value.get("simulations"), list):
        return "tasks" in value or any(map(_is_simulation, value["simulations"][:3]))
    return _is_simulation(value)


def _is_simulation(value: Any) -> bool:
    if not isinstance(dig(value, "messages"), list) or "task_id" not in value:
        return False
    own_keys = "reward_info" in value or "run_info" in value or "termination_reason" in value
    return own_keys or "user_scenario" in as_dict(value.get("task")) or "turn_idx" in as_dict(dig(value, "messages", 0))


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    if not isinstance(value.get("simulations"), list):
        yield _simulation(value, as_dict(value.get("task")), {})
        return
    tasks = {as_id(task.get("id")): task for task in dicts(value.get("tasks"))}
    for simulation in value["simulations"]:
        yield _simulation(simulation, tasks.get(as_id(dig(simulation, "task_id")), {}), as_dict(value.get("info")))


def _simulation(record: Any, task: dict[str, Any], info: dict[str, Any]) -> Trace:
    builder, run = TraceBuilder("tau2"), as_dict(record)
    if not isinstance(run.get("messages"), list):
        builder.not_understood(record)
    for message in as_list(run.get("messages")):
        builder.next_turn()
        if _add_message(builder, as_dict(message)):
            builder.read()
        else:
            builder.not_understood(message)
    trace = builder.trace
    trace.task_id, trace.trial = as_id(run.get("task_id")), as_int(run.get("trial"))
    trace.trace_id = run_name(trace) or as_str(run.get("id"))[:8]
    trace.model = as_str(dig(info, "agent_info", "llm")) or None
    trace.policy = as_str(dig(info, "environment_info", "policy") or run.get("policy")) or None
    trace.ending = as_str(run.get("termination_reason") or dig(run, "run_info", "termination_reason")) or None
    trace.stopped_by = _ENDINGS.get(trace.ending, "error") if trace.ending else None
    trace.outcome = outcome_of(dig(run, "reward_info", "reward"))
    trace.reference = _reference(task, as_dict(run.get("reward_info")))
    return builder.finish()


def _add_message(builder: TraceBuilder, message: dict[str, Any]) -> bool:
    time = epoch(message.get("timestamp"))
    if message.get("role") == "tool":
        for result in dicts(message.get("tool_messages")) or [message]:
            flag = result.get("error")
            builder.result(
                as_text(result.get("content")),
                call_id=as_id(result.get("id") or result.get("tool_call_id")),
                status="failed" if flag else "unknown",
                time=time,
            )
        return True
    if (role := _ROLES.get(as_str(message.get("role")))) is None:
        return False
    events, calls = builder.trace.events, as_list(message.get("tool_calls"))
    start = len(events)
    if role == "agent" and (thought := as_str(message.get("reasoning"))):
        builder.reasoning(thought, time=time)
    if (text := as_text(message.get("content"))) or not calls:
        builder.text(role, text, time=time)
    for call in map(as_dict, calls):
        body = as_dict(call.get("function")) or call
        tool = as_str(body.get("name")) or "unknown"
        builder.call(tool, body.get("arguments"), call_id=as_id(call.get("id")), role=role, time=time)
    # The simulated user's tokens are not the agent's.
    if role == "agent" and (usage := as_dict(message.get("usage"))):
        events[start].usage = Usage(
            as_int(usage.get("prompt_tokens")) or 0,
            as_int(usage.get("completion_tokens")) or 0,
            as_int(as_dict(usage.get("prompt_tokens_details")).get("cached_tokens") or 0) or 0,
            as_float(message.get("cost")),
        )
    return True


def _reference(task: dict[str, Any], reward: dict[str, Any]) -> Reference | None:
    if not task and not reward:
        return None
    criteria = as_dict(task.get("evaluation_criteria"))
    must_say = as_list(criteria.get("communicate_info")) or [
        check.get("info") for check in dicts(reward.get("communicate_checks"))
    ]
    matched = dig(reward, "db_check", "db_match")
    return Reference(
        actions=_actions(criteria, reward),
        must_say=[as_text(text) for text in must_say],
        failed_checks=list(_failed_checks(reward)),
        state_matched=matched if isinstance(matched, bool) else None,
        scenario=_scenario(as_dict(task.get("user_scenario"))),
    )


def _actions(criteria: dict[str, Any], reward: dict[str, Any]) -> list[Action] | None:
    checks = [(as_dict(check.get("action")), check.get("action_match")) for check in dicts(reward.get("action_checks"))]
    if not checks and not criteria:
        return None
    return [
        expected_action(
            action.get("name"),
            action.get("arguments"),
            by="user" if action.get("requestor") == "user" else "agent",
            matched=matched if isinstance(matched, bool) else None,
        )
        for action, matched in checks or [(action, None) for action in dicts(criteria.get("actions"))]
    ]


def _failed_checks(reward: dict[str, Any]) -> Iterator[str]:
    """Checks other than those of actions and of the final state, which have fields of their own."""
    for check in dicts(reward.get("communicate_checks")):
        if check.get("met") is False:
            yield f"did not say: {as_text(check.get('info'))}"
    for check in dicts(reward.get("nl_assertions")):
        # These are judged on every run, but count only where the reward is based on them.
        if check.get("met") is False and as_float(dig(reward, "reward_breakdown", "NL_ASSERTION")) is not None:
            yield as_text(check.get("nl_assertion"))
    for check in dicts(reward.get("env_assertions")):
        if check.get("met") is False:
            assertion = as_dict(check.get("env_assertion"))
            yield f"{as_text(assertion.get('func_name'))} {as_text(assertion.get('arguments'))}"


def _scenario(scenario: dict[str, Any]) -> str | None:
    instructions = scenario.get("instructions")
    parts = [text for key, text in as_dict(instructions).items() if key != "domain"] or [instructions]
    return "\n".join(filter(None, map(as_str, [*parts, scenario.get("persona")]))) or None
