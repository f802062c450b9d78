"""What the grader's tests say is wrong with a patch."""

import re
from collections import Counter
from collections.abc import Iterator

from tracedig.signals.coding.task import SHORTEST_MESSAGE, reported_error
from tracedig.signals.coding.workspace import Workspace
from tracedig.signals.general.attempts import attempts
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, shorten
from tracedig.trace import Reference

LOG_TAIL, BEFORE_ERROR, MOST_ERRORS = 200_000, 2_000, 20
# With this many failures for each pass, the change broke something that all the tests need.
NEARLY_ALL = 10
# How the loader words the entries of a SWE-bench report.
NOT_APPLIED, STILL_FAILS, REGRESSED = "the patch did not apply", " still fails", " passed before and now fails"

_NOT_LOADED = re.compile(
    r"errors? during collection|ImportError while (?:importing|loading)|Failed to import test"
    r"|\[build failed\]|could not compile|Test suite failed to run|COMPILATION ERROR"
)
_FAILED_TEST = re.compile(
    r"^(?:(?:FAILED|FAIL:|ERROR:?) (?=\S{0,300}[tT]est)|[ ]{0,8}--- FAIL: |test (?=\S{1,300} \.\.\. FAILED))"
    # A test's parameters may hold spaces.
    r"([^\s\[]{1,300}\[[^\n]{0,300}?\](?= - |\r?$)|\S{1,300})(?:[^\n]{0,300}? - ([^\n]{1,300}))?",
    re.MULTILINE,
)
_PASSED_TEST = re.compile(r"^(?:PASSED |[ ]{0,8}--- PASS: )|\.\.\. ok$", re.MULTILINE)
_RAISED = re.compile(r"^(?:E {1,8})?([\w.]{0,80}(?:Error|Exception): [^\n]{1,300})", re.MULTILINE)
_PLACE = re.compile(r'^(?:E? {1,8}File "|\./)?([\w./-]{1,300}\.\w{1,5})(?:", line |:)\d', re.MULTILINE)
_LACKING = re.compile(r"cannot import name|has no attribute|unexpected keyword|undefined: |is not a function")
_WRONG_VALUE = ("assert", "Assert", "Failed")


def find(run: Run) -> Iterator[Signal]:
    reference, tried = run.trace.reference, run.view(attempts)
    if reference is None or not tried or not run.view(Workspace).works_on_files:
        return
    # Logs also hold failures that the grader does not count. They prove no harm, and in a pass they are all such.
    if run.trace.outcome == "success":
        return
    if found := _from_report(reference) or _from_log(run, reference):
        fault, summary = found
        step = tried[-1].step
        yield Signal(
            kind="failed_hidden_tests",
            turn=step.turn,
            thread=step.thread,
            summary=summary,
            weight=0.3,
            facts={"fault": fault},
        )


def _from_report(reference: Reference) -> tuple[str, str] | None:
    checks = reference.failed_checks
    if NOT_APPLIED in checks:
        return "not_applied", "The grader could not apply the patch."
    if _NOT_LOADED.search((reference.test_log or "")[-LOG_TAIL:]):
        return None
    broken, unfixed = ([c.removesuffix(how) for c in checks if c.endswith(how)] for how in (REGRESSED, STILL_FAILS))
    if broken:
        return "regressed", f"In the grader's run, {_some(broken)} passed before the change and failed after it."
    if unfixed:
        return "unfixed", f"In the grader's run, {_some(unfixed)}, which a fix should make pass, still failed."
    return None


def _from_log(run: Run, reference: Reference) -> tuple[str, str] | None:
    log = (reference.test_log or "")[-LOG_TAIL:]
    failures = dict(_FAILED_TEST.findall(log))
    # An error about a test's id comes from the grader's own bookkeeping.
    raised = Counter(error for error in (*failures.values(), *_RAISED.findall(log)) if error and "::" not in error)
    errors = [error for error, _ in raised.most_common(MOST_ERRORS)]
    if _NOT_LOADED.search(log):
        return _why_not_loaded(run, log, next(iter(errors), ""))
    if not (names := list(failures) or reference.failed_checks):
        return None
    failed = f"In the grader's run, {_some(names)} failed"
    if same := next((error for error in errors if reported_error(run, error)), None):
        return "same_error", f'{failed}, and the log shows the error that the task reports, "{shorten(same, 110)}".'
    passes = len(_PASSED_TEST.findall(log))
    # Some logs give only the number of passes.
    if len(names) >= NEARLY_ALL * max(passes, 1) and (passes or " passed" not in log):
        return "nearly_all", f"{failed}, and {f'only {passes}' if passes else 'none'} passed."
    # Test runners cut the reason to fit the line, sometimes to a few letters.
    error = next((error for error in errors if ": " in error or error.startswith("assert ")), "")
    if not error:
        return "unfixed", f"{failed}."
    fault = "unfixed" if error.startswith(_WRONG_VALUE) else "lacking" if _LACKING.search(error) else "crashed"
    kind, _, message = error.partition(": ")
    error = kind if message.endswith("...") and len(message) < SHORTEST_MESSAGE else error
    return fault, f'{failed}; the commonest error is "{shorten(error, 110)}".'


def _why_not_loaded(run: Run, log: str, error: str) -> tuple[str, str]:
    """Tests also fail to load when they need something that a fix would have added, or that the machine lacks."""
    trouble = "The grader's tests could not be loaded" + (f' ("{shorten(error, 110)}")' if error else "")
    # A traceback ends at the fault, and a compiler names it. Files further up were only on the way.
    at = log.find(error) if error else len(log)
    places = _PLACE.findall(log[max(at - BEFORE_ERROR, 0) : at])[-1:]
    for fix in run.view(Workspace).fixes:
        if fix.path in error or any(fix.path.endswith(place) or place.endswith(fix.path) for place in places):
            return "broke_loading", f"{trouble}, and the log points to `{fix.file}`, which the agent changed."
    if _LACKING.search(error):
        return "lacking", f"{trouble}, because a name that they use is missing."
    return "not_loaded", f"{trouble}; the log does not show whether the change is the reason."


def _some(tests: list[str]) -> str:
    return f"`{shorten(tests[0], 140)}`" + (f" and {len(tests) - 1} more" if len(tests) > 1 else "")
