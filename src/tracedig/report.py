"""What an investigation concludes."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, field

from tracedig.trace import Coverage, Outcome

SCHEMA_VERSION = 1

Verdict = Literal["failure", "no_failure", "inconclusive"]
Responsible = Literal["agent", "user", "environment", "grader"]
FailureType = Literal[
    "repeated_invalid_command_loop",
    "unproductive_loop",
    "wrong_file_or_location",
    "wrong_fix",
    "incomplete_patch",
    "ignored_test_failure",
    "context_loss",
    "misread_requirement",
    "wrong_tool_arguments",
    "missed_action",
    "policy_violation",
    "misread_tool_output",
    "invented_information",
    "premature_escalation",
    "identity_not_resolved",
    "environment_blocker",
    "user_error",
    "task_or_grader_fault",
    "unexplained",
]
# The kinds of lasting, task-level failure. A recovered error, a clarification or inefficiency is none of them.
Harm = Literal["unmet_request", "wrong_state_change", "policy_violation", "unresolved_escalation"]
# What a quote shows: the wrong commitment, what that went against, what followed from it, or only the setting.
Part = Literal["mistake", "violated", "effect", "background"]


class Citation(Struct, frozen=True, gc=False):
    """A verbatim quote from a turn, and what it is cited to show."""

    turn: int
    quote: str
    claim: str = ""
    part: Part = "effect"
    thread: str | None = None


class Link(Struct, frozen=True, gc=False):
    """One step of a causal chain."""

    turn: int
    claim: str
    thread: str | None = None


class Candidate(Struct):
    """A turn that could be the first causal failure."""

    turn: int
    claim: str
    failure_type: FailureType
    score: float
    thread: str | None = None


class Node(Struct):
    id: str
    kind: Literal["premise", "root", "effect", "symptom", "outcome"]
    label: str
    turn: int | None = None
    thread: str | None = None


class Edge(Struct):
    source: str
    target: str
    relation: Literal["precedes", "leads_to"]


class Graph(Struct):
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)


class Spend(Struct):
    """What the investigating model used. A `cost` of None is an unknown price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    largest_prompt_tokens: int = 0

    @classmethod
    def total(cls, parts: Iterable["Spend"]) -> "Spend":
        total = cls()
        for part in parts:
            total.calls += part.calls
            total.input_tokens += part.input_tokens
            total.output_tokens += part.output_tokens
            total.cost = None if total.cost is None or part.cost is None else total.cost + part.cost
            total.largest_prompt_tokens = max(total.largest_prompt_tokens, part.largest_prompt_tokens)
        return total


class ModelCall(Struct, kw_only=True):
    """One attempt at one question, as it was sent and answered."""

    id: str
    stage: str
    model: str
    prompt: str
    reply: str
    error: str | None = None
    spend: Spend = field(default_factory=Spend)


class Report(Struct, kw_only=True):
    """The diagnosis of one run."""

    schema_version: int = SCHEMA_VERSION
    source: str = ""
    trace_id: str = ""
    task_id: str | None = None
    trial: int | None = None
    format: str = ""
    agent_model: str | None = None
    turns: int = 0
    outcome: Outcome | None = None  # as recorded, whether or not the investigation was shown it

    verdict: Verdict = "inconclusive"
    first_failure_turn: int | None = None
    first_failure_thread: str | None = None
    first_visible_turn: int | None = None
    failure_type: FailureType | None = None
    responsible: Responsible | None = None
    responsible_agent: str | None = None
    root_cause: str = ""
    consequence: str = ""
    cause: str | None = None  # the root cause in words that other runs can share
    causes_seen: list[str] = field(default_factory=list)  # every cause with a sign in this run, decisive or not
    downstream_types: list[FailureType] = field(default_factory=list)
    causal_chain: list[Link] = field(default_factory=list)
    causal_graph: Graph = field(default_factory=Graph)
    evidence: list[Citation] = field(default_factory=list)
    context: list[Citation] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    confidence: float = 0.0
    interventions: list[str] = field(default_factory=list)
    wasted_turns: int = 0  # after the first failure
    wasted_tokens: int | None = None  # None where the trace records no usage

    analyst: str = "rules"
    method: str = "staged"
    reveal: str = "reference"
    compared_with: list[str] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    warnings: list[str] = field(default_factory=list)
    consistency_issues: list[str] = field(default_factory=list)
    failed_stages: list[str] = field(default_factory=list)
    spend: dict[str, Spend] = field(default_factory=dict)  # by stage
