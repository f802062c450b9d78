"""What a run did to files: which are the project's, which edits last, and which calls check the work."""

import re
from functools import cached_property
from typing import Literal

from msgspec import Struct

from tracedig.signals.coding.compounds import run_after_edit
from tracedig.signals.coding.patches import PatchedFile, read_patch
from tracedig.signals.general.attempts import Attempt, attempts
from tracedig.signals.run import Run
from tracedig.signals.signal import line_at

FileRole = Literal["source", "test", "scratch", "outside"]

# An added line shorter than this could have come from any edit.
TELLING_LINE = 12
LINES_TRACED, FILES_TRACED = 30, 12
TASK_LENGTH = 20_000
# An edit this many times smaller than the largest is preparation or tidying, not the fix.
MINOR = 4

_SCRATCH = re.compile(
    r"(?:^|[/_.-])(?:repro\w{0,9}|debug|scratch|te?mp|demo|verify|example|dummy|bug|issue)(?:[/_.\d-]|$)"
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|testing|__tests__|spec)/|(?:^|/)(?:test_|conftest\.|tests?\.)|[._](?:test|spec)\.\w+$"
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/|node_modules/|^/(?:etc|usr/(?:local/)?(?:lib|bin))/")
_HOUSEKEEPING = re.compile(
    r"cd|pwd|echo|export|source|mkdir|chmod|ln|rm|cp|mv|git|pip3?|conda|apt(?:-get)?|which|kill|tar|ls|cat|touch|sleep"
    r"|black|isort|gofmt|prettier|rustfmt"
)
_UPKEEP = re.compile(
    r"(?:npm|pnpm|yarn|bundle|cargo|go|gem|composer|poetry|uv) (?:install|ci|add|fmt|mod|get|sync)\b"
    r"|\S{1,200} (?:--version|-m pip|-m venv)\b"
)
_DID_NOT_START = re.compile(
    r"command not found|No module named \w|can't open file|Missing script|no such command|near unexpected token"
)


class Edit(Struct):
    attempt: Attempt
    path: str
    role: FileRole
    line: str = ""  # a line that it wrote, which is in the submitted patch where there is one
    size: int = 1  # how many lines of code in the patch come from it

    @property
    def turn(self) -> int:
        return self.attempt.step.turn

    @property
    def file(self) -> str:
        """How a sentence names the file. The start of a long absolute path only says where the project is kept."""
        parts = self.path.split("/")
        return "/".join(["…", *parts[-3:]]) if self.path.startswith("/") and len(parts) > 5 else self.path

    @property
    def is_prose(self) -> bool:
        return self.path.endswith((".md", ".rst", ".txt"))

    @property
    def index(self) -> int:
        return self.attempt.step.index


class Workspace:
    """Get it with `run.view(Workspace)`."""

    def __init__(self, run: Run) -> None:
        tried = run.view(attempts)
        self.patch = None if run.trace.patch is None else read_patch(run.trace.patch)
        self._relative = {*(self.patch or ())}
        self._relative.update(p.removeprefix("./") for a in tried for p in a.step.call.paths if not p.startswith("/"))
        self._task = run.trace.task[:TASK_LENGTH]
        self._names: dict[str, str] = {}
        self.roles: dict[str, FileRole] = {}
        self.opened: dict[str, Attempt] = {}  # files that were there before the run, by the call that first read them
        self.edits: list[Edit] = []  # those that the tool accepted
        self.checks: list[Attempt] = []
        self._folders = {path.rpartition("/")[0] for path, file in (self.patch or {}).items() if not file.created}
        self._reverted: dict[str, int] = {}  # the last step to do so, by path, "." for the whole tree
        for attempt in tried:
            sequel = run_after_edit(attempt)
            self._follow(attempt, failed=attempt.step.failed and sequel is None)
            if sequel:
                self._follow(sequel, failed=sequel.step.failed)
        self.works_on_files = self.patch is not None or any(attempt.step.kind == "edit" for attempt in tried)
        self.surviving = self._surviving(tried) if self.works_on_files else []
        self.fixes = list({e.index: e for e in reversed(self.surviving) if e.role == "source"}.values())[::-1]
        # Where code was changed, notes and documents beside it are not what a check could fail on.
        self.fixes = [edit for edit in self.fixes if not edit.is_prose] or self.fixes
        writing = {edit.index for edit in self.surviving}
        patchers = {edit.path for edit in self.edits if edit.index in writing and edit.role == "scratch"}
        authors = {id(edit.attempt) for edit in self.surviving}
        self.checks = [c for c in self.checks if id(c) not in authors and patchers.isdisjoint(self.paths(c))]

    @cached_property
    def main_fixes(self) -> list[Edit]:
        """The fixes in order, with those that only prepare or tidy put last."""
        largest = max((edit.size for edit in self.fixes), default=0)
        return sorted(self.fixes, key=lambda edit: edit.size * MINOR <= largest)

    def paths(self, attempt: Attempt) -> list[str]:
        return [self.name(path) for path in attempt.step.call.paths]

    def is_suite(self, check: Attempt) -> bool:
        """Whether it runs the project's tests rather than a script of the agent's own."""
        return check.step.kind == "test" and all(self.roles.get(path) != "scratch" for path in self.paths(check))

    def name(self, path: str) -> str:
        """One name for a file, whether a call gave its full path or a relative one."""
        if path not in self._names:
            parts = path.removeprefix("./").split("/")[-20:]
            endings = [] if _INSTALLED.search(path) else ["/".join(parts[start:]) for start in range(len(parts))]
            patched = [ending for ending in endings[:-1] if ending in (self.patch or ())]
            known = next(iter(patched or [ending for ending in endings if ending in self._relative]), None)
            self._names[path] = known or path
        return self._names[path]

    def role(self, path: str) -> FileRole:
        if path not in self.roles:
            self.roles[path] = self._role(path)
        return self.roles[path]

    def _role(self, path: str) -> FileRole:
        if _INSTALLED.search(path):
            return "outside"
        folder, _, file_name = path.rpartition("/")
        patched = (self.patch or {}).get(path)
        if not patched.created if patched else path in self.opened:
            is_the_subject = "test" not in file_name and file_name in self._task
            return "test" if _TEST.search(path) and not is_the_subject else "source"
        if is_incidental(path):
            return "scratch"
        if folder and folder in self._folders:
            return "source"
        return "source" if self.patch is None and not _SCRATCH.search(folder) else "scratch"

    def _follow(self, attempt: Attempt, *, failed: bool) -> None:
        step = attempt.step
        paths = self.paths(attempt)
        if step.kind == "test" or (step.kind == "run" and _exercises_code(attempt)):
            if step.result and not _DID_NOT_START.search(attempt.complaint):
                self.checks.append(attempt)
        elif failed or step.call.marker or (step.result and step.result.marker):
            return
        elif step.kind == "read":
            for path in (path for path in paths if path not in self.roles):
                self.opened.setdefault(path, attempt)
                self._folders.add(path.rpartition("/")[0])
        elif step.kind == "edit":
            self.edits += [Edit(attempt, path, self.role(path)) for path in paths]
            if attempt.program == "rm":
                self._reverted.update((path, step.index) for path in paths)
        elif step.kind == "revert" and "stash" not in attempt.action:
            for path in paths or ["."]:
                self._reverted[path] = step.index

    def _surviving(self, tried: list[Attempt]) -> list[Edit]:
        if self.patch is None:
            return [_as_written(edit) for edit in self.edits if self._lasts(edit)]
        files = [(path, file) for path, file in self.patch.items() if self.role(path) in ("source", "test")]
        accepted = {edit.index for edit in self.edits}
        writers = [
            a for a in tried if a.step.index in accepted or (a.step.kind in ("run", "edit") and not a.step.failed)
        ]
        found = [edit for path, file in files[:FILES_TRACED] for edit in self._authors(path, file, writers)]
        return sorted(found, key=lambda edit: edit.index)

    def _lasts(self, edit: Edit) -> bool:
        """Copying or removing what the agent never read is tidying, not a change to the project."""
        substantial = edit.attempt.step.call.change is not None or edit.path in self.opened
        return substantial and edit.role != "scratch" and not self._undone(edit)

    def _undone(self, edit: Edit) -> bool:
        return edit.index < max(self._reverted.get(edit.path, -1), self._reverted.get(".", -1))

    def _authors(self, path: str, file: PatchedFile, writers: list[Attempt]) -> list[Edit]:
        """The calls that first wrote the patch's lines, directly or through a script that names the file."""
        direct = [edit for edit in self.edits if edit.path == path]
        indexes = {edit.index for edit in direct}
        lines = [line for line in file.added if len(line) >= TELLING_LINE and line not in file.removed]
        lines = sorted(lines, key=_is_code, reverse=True)[:LINES_TRACED]
        file_name = path.rpartition("/")[2]
        authors = []
        for attempt in writers:
            written = attempt.step.call.change or attempt.action
            reaches_file = lines and (attempt.step.index in indexes or file_name in written)
            if reaches_file and (mine := [line for line in lines if line in written]):
                authors.append(Edit(attempt, path, self.role(path), mine[0], sum(map(_is_code, mine))))
                lines = [line for line in lines if line not in mine]
        return authors or [edit for edit in direct if not self._undone(edit)][:1] or direct[-1:]


def _exercises_code(attempt: Attempt) -> bool:
    if not attempt.step.call.command:
        return False
    parts = attempt.action[:400].partition("\n")[0].replace("&&", ";").split(";")
    parts = [part.strip() for part in parts if part.strip()]
    return any(not _HOUSEKEEPING.fullmatch(part.split()[0]) and not _UPKEEP.match(part) for part in parts)


def is_incidental(path: str) -> bool:
    """Whether the name alone marks a file as a test or a throwaway."""
    return is_throwaway(path) or bool(_TEST.search(path))


def is_throwaway(path: str) -> bool:
    return bool(_SCRATCH.search(path.rpartition("/")[2].lower()))


def _is_code(line: str) -> bool:
    """Comments, imports and the prose of a docstring do not show what a change does."""
    if line.startswith(("#", "//", '"', "'", "import ", "from ", "*", ":")):
        return False
    return "=" in line or line.startswith(("return", "raise")) or line.endswith((":", "(", ")", "{", ";", ","))


def _as_written(edit: Edit) -> Edit:
    call = edit.attempt.step.call
    lines = (call.change or "")[:4000].split("\n")
    if any(line.startswith(("@@", "*** ")) for line in lines):
        lines = [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")]
    # A replacement repeats the lines around it, which the text that it replaces holds too.
    replaced = (text for name, text in (call.arguments or {}).items() if "old" in name and isinstance(text, str))
    kept = {line.strip() for text in replaced for line in text[:4000].split("\n")}
    stripped = (line_at(line, 0) for line in lines)
    code = [line for line in stripped if len(line) >= TELLING_LINE and _is_code(line) and line not in kept]
    is_setting = edit.path.endswith((".toml", ".json", ".yaml", ".yml", ".cfg", ".ini", ".lock"))
    size = 0 if not code else 1 if is_setting else MINOR
    return Edit(edit.attempt, edit.path, edit.role, next(iter(code), ""), size)
