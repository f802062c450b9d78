"""What the task itself points to: the error that it reports, and the files and functions that it names."""

import re
from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.coding.edits import cite_edit
from tracedig.signals.coding.workspace import TASK_LENGTH, Workspace, is_incidental
from tracedig.signals.general.attempts import attempts
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten
from tracedig.trace import Event

# A message shorter than this could belong to any error, and what follows the longest is often a path or a value.
SHORTEST_MESSAGE, LONGEST_MESSAGE = 10, 40
# A task that names more places than this is describing the project, not pointing into it.
MOST_PLACES = 2
OUTPUTS_SEARCHED = 200

_ERROR = re.compile(r"(?:Error|Exception|error|panic): ")
_SOURCE_FILE = re.compile(r"[\w./-]{1,200}\.(?:py|[jt]sx?|go|rs|java|kt|rb|php|cs|swift|c|cc|cpp)")
_STACK_FRAME = re.compile(r"File \"|\.\w{1,5}:\d|^\s*(?:at |\$ |>>> )|python[\d.]{0,6} ")
_FUNCTION = re.compile(r"(?<![\w.])(\w{4,60})\(\)")
_WORD = re.compile(r"[\w./-]+")


def find(run: Run) -> Iterator[Signal]:
    workspace = run.view(Workspace)
    if not workspace.fixes or (request := run.view(request_of)) is None:
        return
    changed = {_file_name(path) for path in (*(workspace.patch or ()), *(edit.path for edit in workspace.surviving))}
    task = run.trace.task[:TASK_LENGTH]
    if any(name in task for name in changed):
        return
    prose = _prose(task)
    places = _named_files(run, prose) or _homes_of_functions(run, prose)
    if not places or any(_file_name(path) in changed for path in places.values()):
        return
    (words, path), edit = next(iter(places.items())), workspace.main_fixes[0]
    named = f"`{shorten(words)}`" + (f", which is in `{shorten(path)}`" if words != path else "")
    yield Signal(
        kind="other_file_than_named",
        turn=edit.turn,
        thread=edit.attempt.step.thread,
        summary=f"The task names {named}, a file that the agent never changed.",
        weight=0.5,
        citations=[
            cite(request, f"The task points to {named}.", "violated", around=words),
            cite_edit(edit, f"The agent changes `{edit.file}` instead."),
        ],
        facts={
            "exact": int("/" in words),
            "advice": f"Here, undo the change to `{edit.file}` and look for the fault in `{shorten(path)}`.",
        },
    )


def request_of(run: Run) -> Event | None:
    opening = run.trace.task[:400]
    return next((e for e in run.trace.events if e.role == "user" and opening in e.text), None) if opening else None


def reported_error(run: Run, line: str) -> str | None:
    """The start of the error in `line`, if the task quotes the same one."""
    if not (error := _ERROR.search(line)):
        return None
    # The way that an object prints itself differs from run to run.
    message = line[error.end() :].removesuffix("...")[:LONGEST_MESSAGE].partition("<")[0].strip()
    words = error[0] + message
    return words if len(message) >= SHORTEST_MESSAGE and words in run.trace.task[:TASK_LENGTH] else None


def cite_report(run: Run, error: str) -> list[Citation]:
    request = run.view(request_of)
    return [cite(request, "The task reports this error.", "violated", around=error)] if request else []


def _prose(task: str) -> str:
    """Without code and stack traces, which name whatever was passed on the way to the fault."""
    lines = "\n".join(task.split("```")[::2]).split("\n")
    return "\n".join(line for line in lines if not _STACK_FRAME.search(line[:400]))


def _named_files(run: Run, prose: str) -> dict[str, str]:
    words = dict.fromkeys(word.rstrip(".") for word in _WORD.findall(prose))
    paths = [word for word in words if _SOURCE_FILE.fullmatch(word) and not is_incidental(word)]
    # A link names a file by its whole address.
    paths = [path.partition("/blob/")[2].partition("/")[2] or path for path in paths]
    paths = [path for path in paths if _file_name(path) not in ("setup.py", "__init__.py")]
    if len(paths) > MOST_PLACES:
        return {}
    return {path: path for path in paths if _exists(run, _file_name(path))}


def _exists(run: Run, file_name: str) -> bool:
    """The reporter's own files are named too, and they are not in the project."""
    workspace = run.view(Workspace)
    if any(_file_name(edit.path) == file_name for edit in workspace.edits if edit.role == "scratch"):
        return False
    if any(_file_name(path) == file_name for path in workspace.opened):
        return True
    looks = (a.step for a in run.view(attempts)[:OUTPUTS_SEARCHED] if not a.fruitless)
    outputs = (step.result.text[:TASK_LENGTH] for step in looks if step.result and step.kind in ("read", "search"))
    return any(file_name in text and file_name in map(_file_name, text.split()) for text in outputs)


def _homes_of_functions(run: Run, prose: str) -> dict[str, str]:
    """The file in which the agent saw each named function defined."""
    names = list(dict.fromkeys(_FUNCTION.findall(prose)))
    homes: dict[str, str] = {}
    for path, look in list(run.view(Workspace).opened.items())[:OUTPUTS_SEARCHED] if len(names) <= MOST_PLACES else ():
        text = look.step.result.text[:TASK_LENGTH] if look.step.result and not is_incidental(path) else ""
        for name in names:
            if any(f"{keyword} {name}(" in text for keyword in ("def", "func", "function", "fn")):
                homes.setdefault(f"{name}()", path)
    return homes


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
