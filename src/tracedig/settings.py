"""How to investigate."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from tracedig.report import Spend

Reveal = Literal["reference", "outcome", "nothing"]
Method = Literal["staged", "recursive", "full-context"]
Ablation = Literal["segmentation", "pruning", "entailment", "control"]
Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(gt=0)]

_PACING = ("only_failed", "concurrency", "timeout", "retries", "max_cost", "token_budget")


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is also a flag, a `TRACEDIG_*` variable and a key in `tracedig.toml`. None of them is a secret."""

    reveal: Reveal = "reference"
    method: Method = "staged"
    without: tuple[Ablation, ...] = ()
    segment_limit: Count | None = None
    only_failed: bool = False

    model: str | None = None
    segment_model: str | None = None
    base_url: str | None = None
    context_tokens: Count = 128_000
    root_max_tokens: Count = 8_000
    segment_max_tokens: Count = 4_000
    redact: bool = True

    concurrency: Count = 8
    timeout: Amount = 180.0
    retries: Annotated[int, Meta(ge=0)] = 3
    max_cost: Amount | None = None
    token_budget: Count | None = None

    repl_turns: Count = 12
    repl_depth: Annotated[int, Meta(ge=0)] = 1
    repl_seconds: Amount = 20.0
    repl_memory_mb: Count = 1024

    @property
    def uses_relay(self) -> bool:
        return any(model.startswith(("relay:", "relay/")) for model in (self.model, self.segment_model) if model)

    def that_shape_reports(self) -> dict[str, Any]:
        """All but the settings that only decide how fast or how far a command goes."""
        # The rules see the trace as it is, so for them redaction concerns only the exports.
        shaping = self if self.model else replace(self, redact=True)
        return {name: value for name, value in asdict(shaping).items() if name not in _PACING}

    def after(self, spent: Spend) -> "Settings":
        """With what is left of the budgets, which hold for a command and not for each of its batches."""
        tokens = spent.input_tokens + spent.output_tokens
        return replace(
            self,
            max_cost=self.max_cost and max(self.max_cost - (spent.cost or 0), 1e-9),
            token_budget=self.token_budget and max(self.token_budget - tokens, 1),
        )

    def for_outcome(self, outcome: str | None) -> "Settings":
        """With `only_failed`, a run that is known to have passed goes to the rules, and its report says so."""
        if self.only_failed and outcome == "success":
            return replace(self, model=None, segment_model=None, method="staged")
        return self
