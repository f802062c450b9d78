"""What a span's attributes and events mean, in the GenAI conventions, OpenInference and their dialects."""

from typing import Any

from tracedig.formats.spans.tree import Span, SpanKind
from tracedig.formats.values import as_dict, as_float, as_id, as_int, as_list, as_str, as_text, decoded, first
from tracedig.trace import Usage

Attributes = dict[str, Any]
# A span event or a log record: its name and its fields.
SpanEvent = tuple[str, Attributes]

NAMESPACES = ("gen_ai.", "openinference.", "llm.", "traceloop.", "gcp.vertex.agent.", "ai.", "langfuse.", "langsmith.")
KIND_FIELDS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "langfuse.observation.type",
    "langsmith.span.kind",
    "llm.request.type",
)
KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "completion", "text_completion", "generate_content", "generation"), "model"),
    **dict.fromkeys(("call_llm", "responses"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
    **dict.fromkeys(("embedding", "embeddings", "retriever", "reranker", "rerank", "chain", "create_agent"), "other"),
}
TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "tool.call_id", "ai.toolCall.id")
MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id")
ANY_INPUT = ("input.value", "traceloop.entity.input", "langfuse.observation.input", "gen_ai.prompt")
ANY_OUTPUT = (
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "gen_ai.output",
    "gen_ai.completion",
)
TOOL_INPUT = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.args",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
    "ai.toolCall.args",
    "ai.toolCall.input",
)
TOOL_OUTPUT = (
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
)
INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
CACHE_WRITTEN = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)
ADK_MERGED_CALLS = "(merged"
DEEPEST_KEY = 12


def is_about_a_model(attributes: Attributes) -> bool:
    return "tool.name" in attributes or any(key.startswith(NAMESPACES) for key in attributes)


def interpret(span: Span, attributes: Attributes, events: list[SpanEvent]) -> None:
    """Fill in the span's kind, content and usage."""
    for _, fields in events:
        attributes = {**{key: value for key, value in fields.items() if key.startswith("gen_ai.")}, **attributes}
    sent, received = _event_messages(events)
    span.kind = _kind(span.name, attributes, bool(received))
    span.model = as_str(first(attributes, *MODEL)) or None
    if span.kind == "tool":
        span.name = as_str(first(attributes, *TOOL_NAME)) or span.name.removeprefix("execute_tool ")
        span.call_id = as_id(first(attributes, *CALL_ID))
        span.input = first(attributes, *TOOL_INPUT, *ANY_INPUT)
        span.output = first(attributes, *TOOL_OUTPUT, *ANY_OUTPUT)
        span.input = sent[0].get("content") if span.input is None and sent else span.input
        span.output = received[0].get("content") if span.output is None and received else span.output
        if attributes.get("gen_ai.tool.status") == "error":
            span.error = span.error or ""
        return
    if span.kind == "agent":
        span.name = as_str(first(attributes, "gen_ai.agent.name", "agent.name")) or span.name
    span.input = _request(attributes, sent)
    span.output = _response(attributes, received)
    span.usage = _usage(attributes)


def _kind(name: str, attributes: Attributes, has_choice: bool) -> SpanKind:
    if ADK_MERGED_CALLS in name or ADK_MERGED_CALLS in as_str(first(attributes, *TOOL_NAME)):
        return "other"
    for field in KIND_FIELDS:
        if kind := KINDS.get(as_str(attributes.get(field)).lower()):
            return kind
    if first(attributes, *TOOL_NAME[:3], *TOOL_INPUT) is not None:
        return "tool"
    has_messages = has_choice or first(attributes, "gen_ai.output.messages", "gen_ai.completion.0.role") is not None
    return "model" if has_messages or (first(attributes, *MODEL) and "embed" not in name.lower()) else "other"


def _request(attributes: Attributes, sent: list[Attributes]) -> Any:
    messages = (
        attributes.get("gen_ai.input.messages")
        or _indexed(attributes, "llm.input_messages")
        or _indexed(attributes, "gen_ai.prompt")
        or sent
        or first(attributes, "gcp.vertex.agent.llm_request", "ai.prompt.messages", "ai.prompt", *ANY_INPUT)
        or _indexed(attributes, "llm.prompts")
    )
    if system := attributes.get("gen_ai.system_instructions"):
        return [{"role": "system", "content": decoded(system)}, messages]
    return messages or None


def _response(attributes: Attributes, received: list[Attributes]) -> Any:
    text, calls = first(attributes, "ai.response.text", "ai.response.object"), attributes.get("ai.response.toolCalls")
    return (
        attributes.get("gen_ai.output.messages")
        or _indexed(attributes, "llm.output_messages")
        or _indexed(attributes, "gen_ai.completion")
        or received
        or ({"role": "assistant", "content": text, "tool_calls": calls} if text or calls else None)
        or first(attributes, "gcp.vertex.agent.llm_response", *ANY_OUTPUT)
    )


def _event_messages(events: list[SpanEvent]) -> tuple[list[Attributes], list[Attributes]]:
    """The messages sent and received, where each is an event of its own."""
    sent, received = [], []
    for name, fields in events:
        body = {**fields, **as_dict(decoded(fields.get("gen_ai.event.content")))}
        if name == "gen_ai.choice":
            message = decoded(body.get("message"))
            body = message if isinstance(message, dict) and {"role", "content", "tool_calls"} & set(message) else {}
            received.append({"role": "assistant", **(body or {"content": _blocks(fields.get("message"))})})
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            sent.append({"role": name.split(".")[1], **body, "content": _blocks(body.get("content"))})
    return sent, received


def _blocks(content: Any) -> Any:
    return blocks if isinstance(blocks := decoded(content), list) else content


def _indexed(attributes: Attributes, prefix: str) -> list[Any]:
    """The list that keys such as `prefix.0.role` spell out."""
    stem = prefix + "."
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(stem) and key[len(stem) : len(stem) + 1].isdecimal():
            *path, leaf = key[len(stem) :].split(".", DEEPEST_KEY)
            node = tree
            for step in path:
                if not isinstance(node.get(step), dict):
                    node[step] = {}
                node = node[step]
            node[leaf] = value
    return as_list(_with_lists(tree))


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in node.items()}


def _usage(attributes: Attributes) -> Usage | None:
    given = as_int(first(attributes, *INPUT_TOKENS, "ai.usage.promptTokens", "ai.usage.inputTokens"))
    output = as_int(first(attributes, *OUTPUT_TOKENS, "ai.usage.completionTokens", "ai.usage.outputTokens"))
    if given is None and output is None:
        return None
    read, written = as_int(first(attributes, *CACHE_READ)) or 0, as_int(first(attributes, *CACHE_WRITTEN)) or 0
    # Instrumentations disagree on whether the input count holds the cache. One that is too small cannot.
    given = (given or 0) + (read + written if (given or 0) < read + written else 0)
    parts = [as_float(attributes.get(f"gen_ai.usage.{side}_cost")) for side in ("input", "output")]
    cost = as_float(first(attributes, "gen_ai.usage.cost", "llm.cost.total")) or sum(filter(None, parts)) or None
    return Usage(given, output or 0, read, cost)


def error_of(status: Any, attributes: Attributes, events: list[SpanEvent]) -> str | None:
    """The message of a span that failed, which may be empty; None if it is not known to have failed."""
    code = as_text(first(status, "code", "status_code") or attributes.get("otel.status_code") or status).upper()
    exception = next((fields for name, fields in events if name == "exception"), None)
    # Jaeger's `error` tag is a flag, and Zipkin's is the message.
    tag = attributes.get("error")
    flagged = attributes.get("error.type") or tag is True or as_str(tag).lower() not in ("", "false", "none", "null")
    if code != "2" and not code.endswith("ERROR") and not flagged and exception is None:
        return None
    return as_str(
        first(status, "message", "description")
        or first(exception, "exception.message", "exception.type")
        or first(attributes, "otel.status_description", "error.message", "error.type")
        or (tag != "true" and tag)
    )
