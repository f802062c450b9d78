"""Invents the runs of a team."""

from tests.runs import Script

TASK = "How many arches does the oldest stone bridge over the river Wenn have?"
SEARCH = "https://search.example/find?q=wenn+bridge"


class Chat(Script):
    """The task is turn 1. With `brief`, the planner opens the run with that instead, and no user speaks."""

    def __init__(self, task=TASK, *, brief=None):
        self.task, self._opened = task, False
        self.brief = brief
        super().__init__(task)

    def user(self, text, **details):
        if self.brief and not self._opened:
            self._opened = True
            return self.by("Planner", self.brief)
        return super().user(text, **details)

    def by(self, speaker, text):
        return self.say(text, speaker=speaker)

    def think(self, text):
        self._next_turn().reasoning(text, speaker="Lead")
        return self

    def code(self, speaker, code, output, *, exit_code=0, same_turn=False):
        builder = self.builder if same_turn else self._next_turn()
        call = builder.call("python", text=code, command=code, speaker=speaker)
        builder.answer(self._next_turn().result(output, exit_code=exit_code), [call])
        return self

    def order(self, text, reply, *, worker="Scout", kind="browse"):
        call = self._next_turn().call(worker, text=text, kind=kind, speaker="Lead")
        if reply is not None:
            result = self._next_turn().result(reply, speaker=worker)
            result.role = "agent"
            self.builder.answer(result, [call])
        return self

    def searched(self):
        return self.order("Search for bridges over the Wenn.", page(SEARCH, "Bridges of the river Wenn"))

    def trace(self, **facts):
        return super().trace(task=self.task, **facts)

    def _next_turn(self):
        self.builder.read()
        self.builder.next_turn()
        return self.builder


def page(address, text, deed="I opened the link."):
    return f"{deed}\nNow showing {address}\n{text}"
