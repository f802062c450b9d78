"""Picks the run that a user names, out of a file or folder of several."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from tracedig.errors import UsageError

LISTED = 12


class Identified(Protocol):
    @property
    def trace_id(self) -> str: ...

    @property
    def task_id(self) -> str | None: ...


Run = TypeVar("Run", bound=Identified)


def answers_to(run: Identified, name: str | None) -> bool:
    return name is None or name in (run.trace_id, run.trace_id.rpartition("#")[2], run.task_id)


def named(runs: Sequence[Run], name: str | None, path: str, option: str) -> list[Run]:
    """A whole trace id wins over the part after "#" and over a task id."""
    matching = [run for run in runs if run.trace_id == name] or [run for run in runs if answers_to(run, name)]
    if not matching:
        raise UsageError(f"{path}: holds no run {name!r}; {_choices(runs, option)}")
    return matching


def only(runs: Sequence[Run], path: str, option: str) -> Run:
    if len(runs) > 1:
        raise UsageError(f"{path}: holds {len(runs)} runs; {_choices(runs, option)}")
    return runs[0]


def _choices(runs: Sequence[Identified], option: str) -> str:
    more = f", and {len(runs) - LISTED} more" if len(runs) > LISTED else ""
    return f"choose one with {option}: {', '.join(run.trace_id for run in runs[:LISTED])}{more}"
