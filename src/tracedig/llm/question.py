"""What a stage asks, and how a reply is read."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from tracedig.llm.request import Reply
from tracedig.tokens import estimate_tokens

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T", bound="BaseModel")


@dataclass(frozen=True)
class Question(Generic[T]):
    stage: str
    instructions: str
    prompt: str
    schema: type[T]
    check: Callable[[T], list[str]] | None = None  # the problems of an answer, which are sent back for repair
    small: bool = False  # for the segment model, with its reply limit

    @cached_property
    def schema_json(self) -> str:
        return json.dumps(self.schema.model_json_schema(), separators=(",", ":"))

    @property
    def tokens(self) -> int:
        """The size to compare with `Asker.prompt_room`."""
        return sum(map(estimate_tokens, (self.instructions, self.prompt, self.schema_json)))

    def read(self, reply: Reply) -> tuple[T | None, list[str]]:
        """The answer in a reply, or else what is wrong with the reply."""
        from pydantic import ValidationError

        if reply.ending == "refused":
            return None, [f"the model refused: {reply.text or 'no reason given'}"]
        try:
            answer = self.schema.model_validate_json(_json_part(reply.text))
        except ValidationError as error:
            if reply.ending == "cut_off":
                return None, ["the answer was cut off at the token limit, so it must be shorter"]
            return None, [f"{'.'.join(map(str, item['loc'])) or 'answer'}: {item['msg']}" for item in error.errors()]
        problems = self.check(answer) if self.check else []
        return None if problems else answer, problems


def _json_part(text: str) -> str:
    """Drop what models and chat windows put around an object: reasoning, a code fence, a sentence."""
    text = text.strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2]
    if not text.startswith("{") and "```json" in text.partition('{"')[0]:
        text = text.partition("```json")[2]
    start, end = text.find("{"), text.rfind("}")
    return text[start : end + 1] if 0 <= start < end else text
