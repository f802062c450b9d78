"""The parts that answer schemas are made of."""

from functools import cache, partial
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model
from pydantic.json_schema import SkipJsonSchema

# An answer may run this far over a stated length before it is cut. Either way it costs no repair.
LENIENCE = 2


def _clip_text(most: int, text: str) -> str:
    return text.strip()[: most * LENIENCE]


def _clip_list(most: int, items: Any) -> Any:
    return items[:most] if isinstance(items, list) else items


def stated_length(most: int) -> Any:
    return Field(json_schema_extra={"maxLength": most})


def clipped(most: int) -> AfterValidator:
    return AfterValidator(partial(_clip_text, most))


def first(most: int) -> BeforeValidator:
    return BeforeValidator(partial(_clip_list, most))


Name = Annotated[str, stated_length(100), clipped(100)]
Sentence = Annotated[str, stated_length(300), clipped(300)]
Reasoning = Annotated[str, stated_length(1_500), clipped(1_500)]
Verbatim = Annotated[str, stated_length(200), clipped(200)]
Chance = Annotated[float, Field(ge=0, le=1)]
Sentences = Annotated[list[Sentence], Field(max_length=3), first(3)]


def _drop_titles(schema: dict[str, Any]) -> None:
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    schema.pop("description", None)


class Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra=_drop_titles)


class Placed(Answer):
    """Something at a turn. `thread` is in the schema only for runs that have threads."""

    turn: int
    thread: SkipJsonSchema[str | None] = None


class Quoted(Placed):
    quote: Verbatim
    claim: Sentence


Quotes = Annotated[list[Quoted], Field(max_length=3), first(3)]
AnswerT = TypeVar("AnswerT", bound=BaseModel)


def schema_for(answer: type[AnswerT], *, threaded: bool) -> type[AnswerT]:
    chosen: type[AnswerT] = _with_threads(answer) if threaded else answer
    return chosen


def _with_threads(annotation: Any) -> Any:
    if get_origin(annotation) is list:
        return list.__class_getitem__(_with_threads(get_args(annotation)[0]))
    if not (isinstance(annotation, type) and issubclass(annotation, Answer)):
        return annotation
    return _threaded_model(annotation)


@cache
def _threaded_model(annotation: Any) -> Any:
    fields: dict[str, Any] = {
        name: (_with_threads(field.annotation), field) for name, field in annotation.model_fields.items()
    }
    if "thread" in fields:
        fields["thread"] = (Annotated[str, stated_length(200)] | None, None)
    return create_model(annotation.__name__, __base__=annotation, **fields)
