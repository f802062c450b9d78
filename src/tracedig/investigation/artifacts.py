"""What each stage leaves behind, in the order of the stages."""

from typing import Literal

from msgspec import Struct, field

from tracedig.report import Citation, FailureType, Harm, Link, ModelCall, Report, Responsible, Verdict
from tracedig.signals.signal import Signal

NO_FAILURE = "H0"

SegmentRole = Literal["origin", "propagation", "symptom", "recovery", "unrelated"]
EntailmentLabel = Literal["supports", "context", "contradicts", "irrelevant"]


class Segment(Struct, kw_only=True):
    id: str
    thread: str | None = None
    first_turn: int
    last_turn: int
    activity: str
    folded_turns: int = 0
    tokens: int = 0  # with repeats folded
    score: float = 0.0
    selected: bool = False
    reasons: list[str] = field(default_factory=list)  # why it was chosen, or left out

    def holds(self, turn: int, thread: str | None) -> bool:
        return thread == self.thread and self.first_turn <= turn <= self.last_turn


class Finding(Struct, kw_only=True, omit_defaults=True):
    turn: int
    thread: str | None = None
    claim: str
    quote: str = ""
    recovered: bool = False
    signal: int | None = None  # index of the signal that it rests on


class SegmentAnalysis(Struct, kw_only=True):
    segment: str
    summary: str
    findings: list[Finding] = field(default_factory=list)
    causal_clues: list[str] = field(default_factory=list)
    memory_issues: list[str] = field(default_factory=list)
    role: SegmentRole = "unrelated"
    confidence: float = 0.0


class Hypothesis(Struct, kw_only=True):
    """One account of the run. The no-failure account has the id `NO_FAILURE` and no turn."""

    id: str = ""
    claim: str  # the root cause, in this run's own terms
    consequence: str = ""  # what it cost the task
    turn: int | None = None
    thread: str | None = None
    first_visible_turn: int | None = None
    failure_type: FailureType | None = None
    responsible: Responsible | None = None
    responsible_agent: str | None = None
    cause: str | None = None  # the claim with nothing of this run in it, yet specific enough to act on
    downstream_types: list[FailureType] = field(default_factory=list)
    chain: list[Link] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    against: list[Citation] = field(default_factory=list)
    interventions: list[str] = field(default_factory=list)
    score: float = 0.0  # the chance that this turn is the first causal failure, given that the run failed


class Dropped(Struct):
    citation: Citation
    reason: str


class PrunedEvidence(Struct, kw_only=True):
    hypothesis: str
    kept: list[Citation]
    dropped: list[Dropped] = field(default_factory=list)
    contradicting: list[Citation] = field(default_factory=list)


class Entailment(Struct):
    hypothesis: str
    citation: Citation
    label: EntailmentLabel
    reason: str = ""


class Control(Struct, kw_only=True):
    """Whether a lasting, task-level failure is proven."""

    verdict: Verdict
    reason: str
    harm: Harm | None = None
    citations: list[Citation] = field(default_factory=list)
    confidence: float = 0.0


class Ruling(Struct):
    hypothesis: str
    reason: str  # why it won or lost


class Judgment(Struct):
    ranking: list[Ruling]  # the winner first
    confidence: float


class Cell(Struct, kw_only=True):
    """Code that the recursive method ran."""

    investigation: str  # "root", or the path to a child such as "root.1"
    number: int
    code: str
    output: str = ""
    error: str | None = None


class StageFailure(Struct):
    stage: str
    reason: str


class Artifacts(Struct, kw_only=True):
    signals: list[Signal] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    analyses: list[SegmentAnalysis] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)
    causes_seen: list[str] = field(default_factory=list)
    pruned: list[PrunedEvidence] = field(default_factory=list)
    entailments: list[Entailment] = field(default_factory=list)
    control: Control | None = None
    judgment: Judgment | None = None
    model_calls: list[ModelCall] = field(default_factory=list)
    failures: list[StageFailure] = field(default_factory=list)


class Investigation(Struct):
    report: Report
    artifacts: Artifacts
