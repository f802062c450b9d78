"""The first pass: read each file once, store its runs, and note just enough to plan the investigations."""

import os
from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tracedig.batch.keys import digest, key_of
from tracedig.batch.workers import Workers
from tracedig.errors import InputError, NotATrace
from tracedig.formats import BUILT_IN
from tracedig.limits import Limits
from tracedig.loading import Input, Reading, canonical, fingerprint
from tracedig.loading.storage import STDIN, is_url
from tracedig.store import Store
from tracedig.store.packing import pack
from tracedig.trace import Action, Outcome, Trace

# A worker sends back all of a file's runs at once, so a larger file is streamed by the process that has the store.
LARGEST_FOR_A_WORKER = 8_000_000
# Without an id, only a task this long can be told from a greeting that many runs share.
DISTINCTIVE_TASK = 200


class RunEntry(Struct):
    run: str  # what follows the file's name in the trace id
    digest: str
    task_id: str | None
    task_key: str | None
    outcome: Outcome | None
    actions: str  # the digest of its state-changing calls, for when it serves as a passing run


class Survey(Struct):
    fingerprints: dict[str, str] = field(default_factory=dict)  # of the file, and of all that was read with it
    claimed: list[str] = field(default_factory=list)
    runs: list[RunEntry] = field(default_factory=list)
    problem: str | None = None
    not_a_trace: bool = False
    reusable: bool = True


class Errand(Struct):
    input: Input
    source: str  # absolute, since a cluster's worker has another current folder
    limits: Limits
    key: str
    known: Survey | None


class Surveyed(Struct):
    errand: Errand
    survey: Survey | None  # None where the file is left to the caller
    blobs: dict[str, bytes] = field(default_factory=dict)
    fresh: bool = False


def survey_all(
    inputs: Iterable[Input], limits: Limits, store: Store, workers: Workers
) -> Iterator[tuple[Input, Survey]]:
    errands = (_errand(item, limits, store) for item in inputs)
    for done in workers.map(_survey_if_small, errands):
        survey = done.survey or _read(done.errand, store.save_blob)
        for blob_digest, blob in done.blobs.items():
            store.save_blob(blob_digest, blob)
        if (done.fresh or not done.survey) and survey.reusable:
            store.save_survey(done.errand.key, msgspec.json.encode(survey))
        yield done.errand.input, survey
    store.flush()


def _errand(item: Input, limits: Limits, store: Store) -> Errand:
    source = _anywhere(item.source)
    key = key_of(storable(canonical(source)), storable(source), limits)
    known = store.survey(key)
    return Errand(item, source, limits, key, msgspec.json.decode(known, type=Survey) if known else None)


def _survey_if_small(errand: Errand) -> Surveyed:
    if errand.known and all(fingerprint(path) == value for path, value in errand.known.fingerprints.items()):
        return Surveyed(errand, errand.known)
    blobs: dict[str, bytes] = {}
    held = 0

    def keep(blob_digest: str, blob: bytes) -> None:
        nonlocal held
        held += len(blob)
        if held > LARGEST_FOR_A_WORKER:
            raise _TooLarge
        blobs[blob_digest] = blob

    try:
        if os.path.isfile(errand.source) and os.path.getsize(errand.source) > LARGEST_FOR_A_WORKER:
            raise _TooLarge
        return Surveyed(errand, _read(errand, keep), blobs, fresh=True)
    except _TooLarge:
        return Surveyed(errand, None)


class _TooLarge(Exception):
    pass


def _read(errand: Errand, keep: Callable[[str, bytes], None]) -> Survey:
    item, survey = replace(errand.input, source=errand.source), Survey()
    reading = Reading(item, errand.limits)
    try:
        if item.data is None:
            # Taken before reading, so that an edit made meanwhile is seen by the next command.
            survey.fingerprints[canonical(item.source)] = fingerprint(item.source)
        for trace in reading:
            survey.runs.append(_enter(trace, item, keep))
    except InputError as error:
        survey.problem, survey.not_a_trace = error.cause, isinstance(error, NotATrace)
    survey.fingerprints |= {path: fingerprint(path) for path in reading.touched if path not in survey.fingerprints}
    survey.claimed = list(reading.claimed)
    nameable = all(storable(path) == path for path in (*survey.fingerprints, *survey.claimed))
    # A plug-in can change, or be installed for a refused file, without any change to our code.
    survey.reusable = nameable and item.data is None and survey.problem is None and reading.reader in BUILT_IN
    return survey


def _enter(trace: Trace, item: Input, keep: Callable[[str, bytes], None]) -> RunEntry:
    run = trace.trace_id.removeprefix(item.name)
    trace.trace_id = trace.source = ""
    trace_digest, packed = pack(trace)
    actions = _actions(trace)
    actions_digest = digest(actions)
    keep(trace_digest, packed)
    keep(actions_digest, actions)
    return RunEntry(run, trace_digest, trace.task_id, _task_key(trace), trace.outcome, actions_digest)


def _task_key(trace: Trace) -> str | None:
    """Benchmarks number their tasks from 0 in every domain, so an id alone does not say that two tasks are one."""
    wording = trace.reference.scenario if trace.reference and trace.reference.scenario else trace.task
    if trace.task_id is None and len(wording) < DISTINCTIVE_TASK:
        return None
    return digest(f"{trace.task_id}\n{wording}".encode())


def _actions(trace: Trace) -> bytes:
    """Of the edits, only which files were changed."""
    actions: list[Action] = []
    edited: set[str] = set()
    for call, result in trace.calls():
        if result and result.status == "failed":
            continue
        if call.tool_kind in ("act", "escalate"):
            actions.append(Action(call.tool or "", call.arguments or {}, call.tool_kind, call.role, call.paths))
        elif call.tool_kind == "edit" and not edited.issuperset(call.paths):
            edited.update(call.paths)
            actions.append(Action(call.tool or "", {}, "edit", call.role, call.paths))
    return msgspec.json.encode(actions)


def _anywhere(source: str) -> str:
    return source if source == STDIN or is_url(source) else os.path.abspath(source)


def storable(path: str) -> str:
    """A file name that is not valid UTF-8, with its odd bytes spelled out."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
