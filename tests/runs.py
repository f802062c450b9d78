"""Invents runs for tests: `Script("Fix the total.").shell("pytest", "1 failed", code=1).say("Done.").trace()`."""

import msgspec

from tracedig.formats.builder import TraceBuilder
from tracedig.investigation.pipeline import investigate
from tracedig.settings import Settings
from tracedig.signals import find_signals
from tracedig.signals.run import Run


class Script:
    """The task is turn 1, or 2 after a `system` message. A message takes one turn; a call and its result take two."""

    def __init__(self, task="Fix the rounding of totals.", *, system=None):
        self.builder = TraceBuilder("invented")
        self._calls = 0
        if system:
            self.message("system", system)
        self.user(task)

    def message(self, role, text, **details):
        self.builder.read()
        self.builder.next_turn()
        self.builder.text(role, text, **details)
        return self

    def user(self, text, **details):
        return self.message("user", text, **details)

    def say(self, text, **details):
        return self.message("agent", text, **details)

    def harness(self, text, marker=None):
        return self.message("harness", text, marker=marker)

    def thread(self, name):
        """Continue in a child's thread, or in the main one for None."""
        self.builder.thread = name
        return self

    def call(self, tool, arguments=None, output="", *, said=None, failed=None, code=None, marker=None, **fields):
        """`fields` are `kind`, `command`, `paths` and `change`; those left out are worked out as for a real trace.

        An `output` of None leaves the call unanswered.
        """
        builder = self.builder
        self._calls += 1
        call_id = f"call-{self._calls}"
        builder.read()
        builder.next_turn()
        if said:
            builder.text("agent", said)
        call = builder.call(tool, arguments, call_id=call_id, kind=fields.get("kind"), command=fields.get("command"))
        call.paths, call.change = tuple(fields.get("paths", ())), fields.get("change")
        if output is not None:
            status = {None: "unknown", True: "failed", False: "succeeded"}[failed]
            builder.read()
            builder.next_turn()
            builder.result(output, call_id=call_id, tool=tool, status=status, exit_code=code, marker=marker)
        return self

    def shell(self, command, output="", *, code=0, **options):
        return self.call("bash", {"command": command}, output, code=code, command=command, **options)

    def read(self, path, output="...", **options):
        return self.call("read_file", {"path": path}, output, kind="read", paths=[path], **options)

    def edit(self, path, text, output="File updated.", *, old=None, failed=False, **options):
        arguments = {"path": path, "content": text} if old is None else {"path": path, "old": old, "new": text}
        return self.call(
            "edit_file", arguments, output, kind="edit", paths=[path], change=text, failed=failed, **options
        )

    def submit(self, said=None):
        return self.call("submit", {}, "Submitted.", kind="submit", said=said, failed=False)

    def trace(self, **facts):
        """Finish the run, once. `facts` are fields of `Trace`, such as `outcome`, `patch` or `stopped_by`."""
        return msgspec.structs.replace(self.builder.finish(), **facts)


def signals_of(trace, kind=None):
    return [signal for signal in find_signals(Run(trace)) if kind in (None, signal.kind)]


def report_of(trace, reveal="reference"):
    return investigate(trace, Settings(reveal=reveal)).report
