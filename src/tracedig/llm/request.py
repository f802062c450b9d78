"""One exchange with a model, whatever carries it."""

import hashlib
import json
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tracedig.report import Spend
from tracedig.tokens import BYTES_PER_TOKEN, estimate_tokens

MOST_PROBLEMS = 20
CANCELLED = "interrupted; run the same command to resume"


class Request(Struct, frozen=True, kw_only=True):
    stage: str
    instructions: str
    prompt: str
    schema_json: str
    reply_limit: int

    @property
    def id(self) -> str:
        return digest(self.stage, self.instructions, self.prompt, self.schema_json, self.reply_limit)[:20]

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, (self.instructions, self.prompt, self.schema_json)))

    def repair(self, attempt: int, answer: str, problems: list[str], room: int) -> "Request":
        """This request again, followed by as much of the rejected answer and its problems as fits in `room` tokens."""
        opening = f"\n\nYour answer in attempt {attempt} was rejected. Send the whole JSON object again, corrected.\n"
        size = int((room - self.tokens - 1) * BYTES_PER_TOKEN)
        listed = "".join(f"- {_clip(problem, 600)}\n" for problem in problems[:MOST_PROBLEMS])
        note = _clip(f"{opening}Problems:\n{listed}The rejected answer:\n{answer}", size)
        return replace(self, prompt=self.prompt + note)


class Reply(Struct, frozen=True):
    text: str
    spend: Spend
    ending: Literal["complete", "cut_off", "refused"] = "complete"


class TransientFault(Exception):
    """The same request may succeed later."""

    def __init__(self, message: str, retry_after: float | None = None, *, unreachable: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.unreachable = unreachable


def one_call(input_tokens: int, output_tokens: int, cost: float | None) -> Spend:
    return Spend(1, input_tokens, output_tokens, cost, largest_prompt_tokens=input_tokens)


def digest(*parts: str | int | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def encodable(text: str) -> str:
    """Without lone surrogates, which no encoder on the way accepts."""
    return text.encode(errors="replace").decode()


def _clip(text: str, size: int) -> str:
    data = text.encode(errors="replace")
    return data.decode() if len(data) <= size else data[: max(size - 3, 0)].decode(errors="ignore") + "..."
