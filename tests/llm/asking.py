"""A small question, and sessions to ask it in."""

from contextlib import contextmanager

from pydantic import BaseModel, Field

from tests.llm.scripted import MemoryAnswers, ScriptedServer
from tracedig.llm import Question, Session
from tracedig.settings import Settings

GOOD = {"turn": 3}


class Pick(BaseModel):
    turn: int = Field(ge=1)
    reason: str = Field("", max_length=80)


def question(prompt="Which turn?", **more):
    return Question("judge", "Find the first mistake.", prompt, Pick, **more)


def session_for(server, answers=None, **settings):
    settings = Settings(**{"model": "openai:scripted", "base_url": server.url} | settings)
    return Session(settings, MemoryAnswers() if answers is None else answers)


@contextmanager
def serving(script, **settings):
    with ScriptedServer(script) as server, session_for(server, **settings) as session:
        yield server, session
