"""The rounds of one investigation at the REPL, and of the children that it starts."""

from functools import partial
from typing import Any

from tracedig.errors import ModelError
from tracedig.investigation.artifacts import Cell, Hypothesis
from tracedig.investigation.case import Case
from tracedig.investigation.model.accounts import causes_of, rivals_of, to_hypotheses
from tracedig.investigation.model.page import ask_within
from tracedig.investigation.model.transcript import Transcript
from tracedig.investigation.recursive.lookups import Lookups, similarity
from tracedig.investigation.recursive.prompts import Assignment, Move, Round, question
from tracedig.investigation.recursive.subcalls import SubCalls
from tracedig.llm import Asker, Sandbox

MOST_CHILDREN = 4  # of one investigation


def explore_in_repl(case: Case, asker: Asker) -> list[Hypothesis]:
    transcript = Transcript(case.run)
    final = _Exploration(case, transcript, asker, Assignment("root", transcript.keys)).conclude()
    hypotheses = to_hypotheses(transcript, final.hypotheses, final.no_failure)
    case.artifacts.causes_seen = causes_of(hypotheses)
    return hypotheses


class _Exploration:
    def __init__(self, case: Case, transcript: Transcript, asker: Asker, assignment: Assignment) -> None:
        self._case = case
        self._transcript = transcript
        self._asker = asker
        self._assignment = assignment
        self._lookups = Lookups(transcript, assignment.keys)
        self._children = 0

    def conclude(self) -> Move:
        case, history = self._case, list[Round]()
        with self._sandbox() as sandbox:
            while True:
                move = ask_within(self._asker, partial(question, case, self._transcript, self._assignment, history))
                if not move.code.strip() or len(history) == case.settings.repl_turns:
                    return move
                cell = Cell(investigation=self._assignment.name, number=len(history) + 1, code=move.code)
                case.artifacts.cells.append(cell)
                result = sandbox.run(move.code)
                cell.output, cell.error = result.output, result.error
                history.append(Round(move.reasoning, cell))

    def _sandbox(self) -> Sandbox:
        lookups = self._lookups
        sub_calls = SubCalls(lookups, self._asker)
        return Sandbox(
            self._case.settings,
            lookups.variables(self._case),
            {
                "show": lookups.show,
                "search": lookups.search,
                "similarity": similarity,
                "chunks": sub_calls.chunks,
                "ask": sub_calls.ask,
                "ask_many": sub_calls.ask_many,
                "investigate": self._investigate,
            },
        )

    def _investigate(self, question: str, first: int, last: int, thread: str | None = None) -> dict[str, Any]:
        parent = self._assignment
        if parent.depth >= self._case.settings.repl_depth:
            return _failed(f"the depth limit of {self._case.settings.repl_depth} is reached")
        if self._children == MOST_CHILDREN:
            return _failed(f"the limit of {MOST_CHILDREN} children is reached")
        keys = self._lookups.span(first, last, thread)
        self._children += 1
        assignment = Assignment(f"{parent.name}.{self._children}", keys, question, parent.depth + 1)
        try:
            final = _Exploration(self._case, self._transcript, self._asker, assignment).conclude()
        except ModelError as error:
            return _failed(str(error))
        found = rivals_of(to_hypotheses(self._transcript, final.hypotheses, final.no_failure))
        return {"answer": final.reasoning, "hypotheses": [_plain(hypothesis) for hypothesis in found], "error": None}


def _failed(reason: str) -> dict[str, Any]:
    return {"answer": None, "hypotheses": [], "error": reason}


def _plain(hypothesis: Hypothesis) -> dict[str, Any]:
    return {
        "turn": hypothesis.turn,
        "thread": hypothesis.thread,
        "claim": hypothesis.claim,
        "chance": hypothesis.score,
        "quotes": [{"turn": c.turn, "thread": c.thread, "quote": c.quote} for c in hypothesis.citations],
    }
