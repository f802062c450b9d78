"""The tools. Their signatures and docstrings are all that a coding agent knows of them."""

from typing import Annotated, Any, Literal

from msgspec.structs import replace
from pydantic import Field

from tracedig.errors import AwaitingAnswers, UsageError
from tracedig.fleet.triage import Triage
from tracedig.investigation.artifacts import Investigation
from tracedig.investigation.pipeline import investigate
from tracedig.llm import Session, relay
from tracedig.llm.asker import ATTEMPTS
from tracedig.mcp_server import findings, turns
from tracedig.mcp_server.pages import REQUEST, paged
from tracedig.mcp_server.workspace import Selection, Workspace
from tracedig.render.excerpt import searcher
from tracedig.render.safe import one_line
from tracedig.report import ModelCall
from tracedig.settings import Method
from tracedig.trace import Trace

TracePath = Annotated[str, Field(description="A trace file, or a folder of them. The format is detected.")]
RunName = Annotated[str | None, Field(description="Which run, if path holds several, as triage or diagnose names it.")]
OutcomesPath = Annotated[
    str | None,
    Field(description="A CSV of trace,outcome or a SWE-bench report, if the traces do not say which runs passed."),
]
Page = Annotated[int, Field(ge=1, description="A long reply says how many pages it has.")]
RequestId = Annotated[str, Field(description="An id that diagnose listed.")]

OPEN_A_RUN = "Next: diagnose, outline or read_turns, with the same path and a run from above."
CHECK_IT = "Next: check the cited turns with read_turns."
LOOK_YOURSELF = "Next: outline shows the run itself."
ASK_THE_CALLER = 'For a deeper investigation with you as the model, call diagnose with method="staged".'
ANSWER_THEM = (
    "Next: for each id, call fetch_request and then answer_request, in any order or in parallel. "
    "Then call diagnose again with the same arguments."
)


class Tools:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def triage(self, path: TracePath, outcomes: OutcomesPath = None, page: Page = 1) -> str:
        """Rank the causes of failure across many agent runs, by rules. Start here with a folder of traces.

        Each cause has the failed runs that it explains, something to try, and example runs with the turn to open.
        A cause that is seen as often in passes as in failures is a weak explanation.
        """
        with self._workspace.select(path, outcomes=outcomes) as selection:
            tally = Triage()
            for _, report in selection.batch.results(selection.store, selection.runs):
                tally.add(report)
            causes, runs = tally.causes(), {planned.trace_id: planned for planned in selection.runs}
            for index, cause in enumerate(causes):
                sources = [selection.trace(runs[example.trace_id]) for example in cause.examples]
                causes[index] = self._workspace.hidden(cause, *sources)
            return paged([*self._problems(selection), *findings.cause_lines(tally, causes)], page, OPEN_A_RUN)

    def diagnose(
        self,
        path: TracePath,
        run: RunName = None,
        method: Literal["rules", Method] = "rules",
        outcomes: OutcomesPath = None,
        page: Page = 1,
    ) -> str:
        """Find the turn where an agent's run first went wrong, with the root cause, verified quotes and a fix.

        A folder as path, with run, lets passing runs of the same task serve as a reference. Without run, a path that
        holds several gives one verdict a line.

        method "rules" replies at once. With the others you are the investigating model, for one run and with no API
        key: the reply lists requests; fetch_request and answer_request each; call diagnose again with the same
        arguments; repeat until the reply is a report. Use one when the rules are unsure or their turns do not convince.
        - "staged": about six rounds. You read the telling parts, propose causes, and test and rank them.
        - "full-context": one request that holds the whole run. Best for a short one.
        - "recursive": you explore the run by writing Python. For a very long one.
        """
        with self._workspace.select(path, run, outcomes) as selection:
            if method != "rules":
                return self._ask_the_caller(selection, method, page)
            if len(selection.runs) > 1:
                reports = selection.batch.results(selection.store, selection.runs)
                lines = self._workspace.hidden([findings.run_line(report) for _, report in reports])
                return paged([*self._problems(selection), *lines], page, OPEN_A_RUN)
            trace = selection.trace(selection.only())
            found = investigate(trace, self._workspace.settings)
            look = CHECK_IT if found.report.evidence else LOOK_YOURSELF
            return self._report(selection, trace, found, page, f"{look} {ASK_THE_CALLER}")

    def outline(self, path: TracePath, run: RunName = None, page: Page = 1) -> str:
        """Get an overview of one run: its task, what stands out, and a short line for each message, call and error.

        Loops are folded, and tool output is left out unless it is an error. Use it to choose turns for read_turns.
        """
        with self._workspace.select(path, run) as selection:
            lines = turns.outline_lines(self._workspace.readable(selection, selection.only()))
            # The investigation's view of a run has no warnings, since they may name files.
            trace = selection.trace(selection.only())
            warnings = [one_line(f"warning: {warning}") for warning in trace.coverage.warnings]
            notes = self._workspace.hidden(warnings, trace) if warnings else []
            return paged([*self._problems(selection), *notes, *lines], page)

    def read_turns(
        self,
        path: TracePath,
        first: Annotated[int, Field(ge=1, description="Turns count from 1, as in every other reply.")],
        last: Annotated[int | None, Field(ge=1, description="Inclusive. By default only first is read.")] = None,
        run: RunName = None,
        thread: Annotated[str | None, Field(description="A child agent's thread. By default the main one.")] = None,
        page: Page = 1,
    ) -> str:
        """Read turns of one run word for word, nothing cut or folded. A call's result is usually the next turn.

        Keys and tokens appear as [REDACTED-n].
        """
        if last is not None and last < first:
            raise UsageError(f"last ({last}) is before first ({first})")
        with self._workspace.select(path, run) as selection:
            readable = self._workspace.readable(selection, selection.only())
        lines = turns.turn_lines(readable, first, last or first, thread or None)
        return paged(lines, page, turns.about_headings(readable))

    def search(
        self,
        path: TracePath,
        pattern: Annotated[
            str,
            Field(min_length=1, max_length=1000, description="RE2 (no look-around), in any letter case."),
        ],
        run: RunName = None,
        page: Page = 1,
    ) -> str:
        """Find the turns that match a regular expression, in order, each with its matching lines.

        Use it to see where a name or value first appeared. Without run it searches every run in path, which shows
        how widespread something is.
        """
        matcher = searcher(pattern)
        with self._workspace.select(path, run) as selection:
            found = {
                planned.trace_id: lines
                for planned in selection.runs
                if (lines := turns.match_lines(self._workspace.readable(selection, planned), matcher))
            }
        return paged([*self._problems(selection), *findings.search_lines(found, len(selection.runs))], page)

    def fetch_request(self, request_id: RequestId, page: Page = 1) -> str:
        """Read a request that diagnose put to you as the investigating model: instructions, answer schema and prompt.

        Read every page before you answer. A request holds all that its answer needs.
        """
        request = relay.read_request(self._workspace.relay, request_id)
        then = f'Once you have read every page, call answer_request with request_id="{request_id}".'
        return paged(findings.request_lines(request), page, then, framing=REQUEST)

    def answer_request(
        self,
        request_id: RequestId,
        answer: Annotated[dict[str, Any], Field(description="The JSON object that the request's schema describes.")],
    ) -> str:
        """Answer a request that you have read with fetch_request. Copy quotes exactly: code checks them.

        The next diagnose call checks the answer, and asks again with the problems if it is invalid. Answering the
        same id again replaces the answer.
        """
        relay.write_answer(self._workspace.relay, request_id, answer)
        return "Saved. When all the listed requests are answered, call diagnose again with the same arguments."

    def _ask_the_caller(self, selection: Selection, method: Method, page: int) -> str:
        """Every call replays the investigation from the answers so far, so the server keeps no state."""
        folder, trace = self._workspace.relay, selection.trace(selection.only())
        settings = replace(self._workspace.settings, model=f"relay:{folder}", method=method)
        with Session(settings, selection.store.answers) as session:
            asker = session.asker()
            try:
                found = investigate(trace, settings, asker)
            except AwaitingAnswers:
                requests = [relay.read_request(folder, request_id) for request_id in sorted(session.waiting)]
                return paged(findings.waiting_lines(requests, asker.calls), page, ANSWER_THEM)
        ids = ", ".join(_given_up(asker.calls))
        retry = ids and f"No valid answer came. To go on, answer request {ids} again and call diagnose."
        return self._report(selection, trace, found, page, retry or "The investigation is over.")

    def _report(self, selection: Selection, trace: Trace, found: Investigation, page: int, then: str) -> str:
        report = self._workspace.hidden(found.report, trace)
        return paged([*self._problems(selection), *findings.report_lines(report)], page, then)

    def _problems(self, selection: Selection) -> list[str]:
        return [one_line(note) for note in self._workspace.hidden(selection.problems())]


def _given_up(calls: list[ModelCall]) -> list[str]:
    """The last request of each question whose every attempt was rejected. A question's attempts are adjacent."""
    ids, rejections = [], 0
    for call in calls:
        rejections = rejections + 1 if call.error else 0
        if rejections == ATTEMPTS:
            ids.append(call.id)
            rejections = 0
    return ids
