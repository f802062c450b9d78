"""How to investigate."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Reveal = Literal["reference", "outcome", "nothing"]
Method = Literal["staged", "recursive", "full-context"]
Ablation = Literal["segmentation", "pruning", "entailment", "control"]
Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(gt=0)]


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
