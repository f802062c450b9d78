"""A run in the one shape that every reader produces and every analysis consumes."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, field

Outcome = Literal["success", "failure"]
# "harness" is text injected by the scaffold: nudges, summaries and complaints that no person wrote.
Role = Literal["system", "user", "agent", "tool", "harness"]
EventKind = Literal["text", "reasoning", "call", "result"]
Status = Literal["succeeded", "failed", "unknown"]
ToolKind = Literal[
    "read",  # opens a file or looks a record up
    "search",
    "edit",  # changes a file
    "act",  # changes state that is not a file: an order, a booking, a message sent
    "run",
    "test",  # a test, lint or type check
    "revert",  # reset, checkout, stash or undo
    "wait",  # polls or sleeps, so repeating it is not a loop
    "browse",
    "plan",
    "think",
    "delegate",
    "escalate",  # turns to a person or an outside channel
    "submit",
    "other",
]
Marker = Literal["format_error", "api_error", "compaction", "interrupted", "denied", "never_ran"]
StoppedBy = Literal["agent", "user", "limit", "error"]


class Usage(Struct, omit_defaults=True, gc=False):
    """Tokens that the traced agent spent. `input_tokens` includes `cached_tokens` in every format."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None


class Event(Struct, omit_defaults=True, gc=False):
    """One piece of a turn.

    `text` is a contiguous piece of one decoded source string, or a call's JSON arguments, so that any slice of it is
    a valid quote. A message of several blocks therefore becomes several events.
    """

    turn: int
    role: Role
    kind: EventKind
    text: str
    thread: str | None = None
    speaker: str | None = None
    time: float | None = None  # seconds since the epoch
    usage: Usage | None = None
    marker: Marker | None = None

    # Calls and results.
    tool: str | None = None
    call_id: str | None = None
    pair: int | None = None  # index in `Trace.events` of this call's result, or of this result's call

    # Calls.
    arguments: dict[str, Any] | None = None
    tool_kind: ToolKind | None = None
    command: str | None = None  # the command line or code that the call runs
    paths: tuple[str, ...] = ()  # the files that it reads, changes or runs
    change: str | None = None  # the text that an edit writes

    # Results.
    status: Status = "unknown"
    exit_code: int | None = None

    def quotable(self) -> Iterator[str]:
        """The strings that a quote of this event may come from."""
        yield self.text
        pending: list[Any] = [self.arguments] if self.arguments else []
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                yield value
            elif isinstance(value, dict):
                pending.extend(value.values())
            elif isinstance(value, list):
                pending.extend(value)


class Coverage(Struct):
    """How much of the input was understood: `records` = read + skipped + not understood."""

    records: int = 0
    records_read: int = 0
    records_skipped: dict[str, int] = field(default_factory=dict)  # by reason
    records_not_understood: int = 0
    tool_calls: int = 0
    tool_results: int = 0
    child_tool_calls: int = 0
    failed_calls: int = 0
    unanswered_calls: int = 0
    orphan_results: int = 0
    warnings: list[str] = field(default_factory=list)


class Action(Struct, omit_defaults=True):
    """A call that the grader expected or that a passing run made."""

    tool: str
    arguments: dict[str, Any]
    kind: ToolKind = "other"
    by: Role = "agent"
    paths: tuple[str, ...] = ()
    matched: bool | None = None  # the grader's own verdict, where it gave one


class PassingRun(Struct):
    """The state-changing calls of a successful run of the same task."""

    trace_id: str
    actions: list[Action]


class Reference(Struct, omit_defaults=True):
    """What only the grader knew. Hidden unless `--reveal reference`."""

    actions: list[Action] | None = None  # an empty list means that no action was expected
    must_say: list[str] = field(default_factory=list)
    failed_checks: list[str] = field(default_factory=list)
    state_matched: bool | None = None
    scenario: str | None = None  # the simulated user's instructions
    answer: str | None = None
    test_log: str | None = None
    passing_runs: list[PassingRun] = field(default_factory=list)


class Trace(Struct, kw_only=True):
    """One run of an agent."""

    trace_id: str = ""
    source: str = ""
    format: str = ""
    task_id: str | None = None
    trial: int | None = None
    model: str | None = None
    task: str = ""  # the request as the agent saw it
    turns: int = 0  # in the main thread
    events: list[Event] = field(default_factory=list)
    policy: str | None = None  # instructions that are stored outside the message list
    ending: str | None = None  # the source's own word for how the run stopped
    stopped_by: StoppedBy | None = None
    patch: str | None = None  # the diff that the run submitted
    usage: Usage | None = None
    outcome: Outcome | None = None
    reference: Reference | None = None
    coverage: Coverage = field(default_factory=Coverage)

    def calls(self) -> Iterator[tuple[Event, Event | None]]:
        """Each call with its result, in order."""
        for event in self.events:
            if event.kind == "call":
                yield event, None if event.pair is None else self.events[event.pair]
