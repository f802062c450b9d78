"""Outcomes in SWE-bench's reports, which are kept beside the traces and not in them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tracedig.errors import InputError
from tracedig.formats.jsontext import parse_json
from tracedig.formats.values import as_dict, as_list
from tracedig.limits import MB, Limits
from tracedig.loading import storage
from tracedig.loading.containers import size_and_start, text_stream
from tracedig.loading.discovery import without_extension
from tracedig.loading.surroundings import Surroundings
from tracedig.trace import Outcome, Reference, Trace

_SWE_READERS = ("swe_agent", "mini_swe_agent")
_FAILED_LISTS = ("unresolved_ids", "empty_patch_ids", "no_generation")
_FOLDERS = (".", "..", "../..")
_REPORT_KEY = re.compile(rb'"(resolved|no_generation|generated|\w{1,20}_ids|\w{1,20}_instances)"\s*:')
_LARGEST_REPORT = 64 * MB


def report_outcomes(report: Any, instance: str = "") -> dict[str, Outcome] | None:
    """The outcomes by instance id, or None if this is no report. `instance` is for a report that names none."""
    if not isinstance(report, dict):
        return None
    if isinstance(report.get("resolved"), bool):
        report = {str(report.get("instance_id") or instance): report}
    resolved = report.get("resolved_ids", report.get("resolved"))
    if isinstance(resolved, list):
        failed = (name for key in _FAILED_LISTS for name in as_list(report.get(key)))
        outcomes: dict[str, Outcome] = dict.fromkeys(map(str, failed), "failure")
        outcomes.update(dict.fromkeys(map(str, resolved), "success"))
        return outcomes
    if report and all(isinstance(as_dict(entry).get("resolved"), bool) for entry in report.values()):
        return {name: "success" if entry["resolved"] else "failure" for name, entry in report.items()}
    return None


def add_outcome_from_beside(trace: Trace, reader: str, around: Surroundings) -> None:
    """Give a run that has no outcome of its own the one in the nearest report."""
    if trace.outcome or not (reader in _SWE_READERS or "__" in (trace.task_id or "")):
        return
    instance = trace.task_id or without_extension(around.name)
    if "/" in instance:
        return
    for folder in _instance_folders(instance, around):
        report = around.json(f"{folder}/report.json")
        alone = instance if folder != "." or around.folder_name == instance else ""
        if outcome := (report_outcomes(report, alone) or {}).get(instance):
            trace.outcome, trace.task_id = outcome, instance
            _add_tests(trace, as_dict(as_dict(report).get(instance, report)), around.text(f"{folder}/test_output.txt"))
            return
    for folder in _FOLDERS:
        stated = {outcomes[instance] for outcomes in _reports_in(folder, around) if instance in outcomes}
        if len(stated) > 1:
            trace.coverage.warnings.append("the reports beside it disagree on its outcome; choose one with --outcomes")
        elif stated:
            trace.outcome, trace.task_id = stated.pop(), instance
        else:
            continue
        return


def _instance_folders(instance: str, around: Surroundings) -> Iterator[str]:
    for folder in _FOLDERS:
        yield f"{folder}/logs/{instance}"
    if around.folder_name == instance:
        yield "."
    for folder in _FOLDERS:
        # The harness's own layout. With several runs or models in it, nothing says which graded this trace.
        top = f"{folder}/logs/run_evaluation"
        graded = [f"{top}/{run}/{model}" for run in around.names(top) for model in around.names(f"{top}/{run}")]
        graded = [path for path in graded if not path.endswith(".json")]
        if len(graded) == 1:
            yield f"{graded[0]}/{instance}"


def _reports_in(folder: str, around: Surroundings) -> Iterator[dict[str, Outcome]]:
    if (location := around.consult(folder)) is None:
        return
    for name in _report_names(location, storage.version(location)):
        if path := around.consult(f"{folder}/{name}"):
            yield _run_report(path, storage.version(path))


# Thousands of traces share one folder and one run report, so each is read once for as long as it stays unchanged.
@lru_cache(maxsize=64)
def _report_names(folder: str, version: object) -> list[str]:
    try:
        return [name for name in storage.names(folder) if _may_be_report(folder, name)]
    except OSError:
        return []


@lru_cache(maxsize=64)
def _run_report(path: str, version: object) -> dict[str, Outcome]:
    try:
        return report_outcomes(parse_json(_start_of(path, _LARGEST_REPORT))) or {}
    except (ValueError, RecursionError):
        return {}


def _may_be_report(folder: str, name: str) -> bool:
    """The harness names it MODEL.RUN.json."""
    stem = name.removesuffix(".json")
    if stem == name or stem.endswith(".traj") or not ("." in stem or "report" in stem or "result" in stem):
        return False
    return _REPORT_KEY.search(_start_of(f"{folder}/{name}", 4096)) is not None


def _start_of(path: str, size: int) -> bytes:
    try:
        if storage.kind(path) != "file":
            return b""
        with storage.open_binary(path) as file:
            return text_stream(file, size_and_start(file)[1], path, Limits())[0].read(size)
    except (OSError, InputError):
        return b""


def _add_tests(trace: Trace, report: dict[str, Any], log: str | None) -> None:
    tests = as_dict(report.get("tests_status"))
    failed = [
        f"{name} {how}"
        for group, how in (("FAIL_TO_PASS", "still fails"), ("PASS_TO_PASS", "passed before and now fails"))
        for name in as_list(as_dict(tests.get(group)).get("failure"))
    ]
    if report.get("patch_exists") and report.get("patch_successfully_applied") is False:
        failed.insert(0, "the patch did not apply")
    if failed or log:
        trace.reference = trace.reference or Reference()
        trace.reference.failed_checks += failed
        trace.reference.test_log = trace.reference.test_log or log
