"""Each of the agent's calls as an attempt: what it tried, what came of it, and how to name and quote both."""

import re

from msgspec import Struct

from tracedig.report import Citation, Part
from tracedig.signals.run import Run, Step
from tracedig.signals.signal import cite, cite_line, line_at, shorten

# Only this much of each end of an output is read, so one huge output costs no more than a small one.
WINDOW = 1_500
SHORT_ANSWER = 300

_NAMED_ERRORS = (
    *("Error: ", "Exception: ", "Error\n", "error[E", "error TS", "panic: ", "panicked at ", "● "),
    *("FAILED ", "FAIL: ", "error: ", "ERROR: "),
)
# These say that something around the code is missing or out of reach, and nothing about the code.
_SURROUNDINGS = re.compile(
    r"\[Errno \d|\bE(?:NOENT|ACCES|ISDIR|CONNREFUSED)\b|no such file or directory", re.IGNORECASE
)
# The words with which an agent names a cause, and failing that, a remedy.
_REASONS = (
    re.compile(
        r"\b(?:the (?:bug|issue|problem|cause|fault|error) (?:is|must|lies|seems|occurs|comes|might)|root cause"
        r"|caused by|the fix (?:is|should|would))\b"
    ),
    re.compile(r"\b(?:to (?:fix|address|resolve|handle) th|we (?:need to|should|can) (?:modify|change|add|update)\b)"),
)
_COMPLAINT = re.compile(
    r"error|fail|fatal|not found|no such|cannot|can't|invalid|denied|unknown|unrecognized|timed out|usage:|no match",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"no (?:match|result|file|output|hit)|not found|not produce any output|\b0 (?:match|result)")
_VERDICT = re.compile(r"\b(?:pass(?:ed|ing)?|ok|success|fail(?:ed)?|reproduced)\b", re.IGNORECASE)
_LEADING_CD = re.compile(r"cd [^\s;&]{1,200} ?(?:&&|;) ?")


class Attempt(Struct, gc=False):
    step: Step
    action: str  # the command line, or the tool and its arguments
    program: str  # the first word of the command, or the tool
    complaint: str  # the telling line of a failure or of a search that found nothing, else ""
    fruitless: bool  # it failed, or it looked for something and found nothing

    @property
    def name(self) -> str:
        """How a sentence names it."""
        step = self.step
        if step.kind == "edit" and step.call.paths:
            return f"an edit of `{shorten(step.call.paths[0])}`"
        return f"`{shorten(self.action)}`"

    @property
    def answer(self) -> str:
        """How a sentence names what came back."""
        line = self.complaint or self._gist
        return f'"{shorten(line, 110)}"' if line else "no output"

    @property
    def _gist(self) -> str:
        """Tests and scripts give their verdict last. Anything else says what it is first."""
        text = self.step.result.text if self.step.result else ""
        if self.step.kind in ("test", "run"):
            verdicts = (line for line in reversed(text[-WINDOW:].split("\n")) if _VERDICT.search(line))
            if verdict := next(verdicts, None):
                return verdict.strip("= \t\r")[: SHORT_ANSWER // 2]
        return line_at(text[:WINDOW].lstrip(), 0)

    @property
    def failed_on_surroundings(self) -> bool:
        return self.step.failed and bool(_SURROUNDINGS.search(self.complaint))

    def cite_reason(self, claim: str) -> Citation | None:
        """What the agent gave as its reason for the call, if it gave one."""
        said = self.step.said
        if said is None or said.role != "agent":
            return None
        text = said.text[:WINDOW].lower()
        reason = next(filter(None, (pattern.search(text) for pattern in _REASONS)), None)
        return cite(said, claim, "mistake", around=reason.start()) if reason else None

    def cite(self, claim: str, part: Part = "effect", *, around: str = "") -> Citation:
        call = self.step.call
        first_line = line_at(self.action, 0) if call.command else ""
        if call.change and not around:
            # What an edit writes says more than the line numbers that it goes to.
            around = max((line.strip()[:80] for line in call.change[:WINDOW].split("\n", 5)[:5]), key=len)
        return cite_line(call, claim, part, around=around or first_line or next(iter(call.paths), ""))

    def cite_answer(self, claim: str, part: Part = "effect") -> list[Citation]:
        """No citation where nothing came back."""
        result = self.step.result
        if result is None or not result.text[:WINDOW].strip():
            return []
        return [cite_line(result, claim, part, around=self.complaint or self._gist)]


def attempts(run: Run) -> list[Attempt]:
    return [_attempt(step) for step in run.steps if step.call.role == "agent"]


def attempts_by_thread(run: Run) -> dict[str | None, list[Attempt]]:
    threads: dict[str | None, list[Attempt]] = {}
    for attempt in run.view(attempts):
        threads.setdefault(attempt.step.thread, []).append(attempt)
    return threads


def _attempt(step: Step) -> Attempt:
    call = step.call
    program = call.tool or "a tool"
    if call.command and (action := call.command.strip()):
        if change_of_folder := _LEADING_CD.match(action):
            action = action[change_of_folder.end() :] or action
        program = next(iter(action[:200].split(None, 1)), program)
    else:
        action = f"{program} {call.text}"
    if step.result is None:
        return Attempt(step, action, program, "", False)
    output = step.result.text
    if step.failed:
        return Attempt(step, action, program, complaint_in(output), True)
    if step.kind == "search":
        first_line = line_at(output[:SHORT_ANSWER].lstrip(), 0)
        if first_line in ("", "[]") or _NOTHING.search(first_line.lower()):
            return Attempt(step, action, program, first_line, True)
    return Attempt(step, action, program, "", False)


def complaint_in(output: str) -> str:
    """The line that says what went wrong: the last named error, else the first complaint, else the first line."""
    head, tail = output[:WINDOW].lstrip(), output[-WINDOW:]
    if head[:6].lower() != "error:":
        for text in (tail, head) if len(output) > WINDOW else (tail,):
            for mark in _NAMED_ERRORS:
                if (at := text.rfind(mark)) >= 0:
                    return line_at(text, at)
    if found := _COMPLAINT.search(head):
        return _detail_under(head, found.start()) or line_at(head, found.start())
    return line_at(head, 0)


def _detail_under(text: str, at: int) -> str:
    """A general complaint is often followed by a list of the real ones."""
    item = text.find(":\n- ", at, at + SHORT_ANSWER)
    return line_at(text, item + 2).removeprefix("- ") if item >= 0 else ""
