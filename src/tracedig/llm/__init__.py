"""Everything that touches a language model. The client and the sandbox are imported when they are first used."""

from tracedig.llm.asker import Asker
from tracedig.llm.prices import price
from tracedig.llm.question import Question
from tracedig.llm.sandbox import LANGUAGE_GAPS, CellResult, Sandbox
from tracedig.llm.session import AnswerCache, Session

__all__ = ["LANGUAGE_GAPS", "AnswerCache", "Asker", "CellResult", "Question", "Sandbox", "Session", "price"]
