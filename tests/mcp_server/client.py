"""The SDK's own client, made synchronous, and a caller that follows the replies as an agent would."""

import json
import re
import sys
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tracedig.limits import Limits
from tracedig.mcp_server import build_server

FENCED = re.compile(r"[^\n]*\n<(data-[0-9a-f]{16})>\n(.*)\n</\1>(.*)", re.DOTALL)


class Caller:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def result(self, tool, **arguments):
        return self._portal.call(partial(self._client.call_tool, tool, arguments))

    def reply(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def error(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def pages(self, tool, **arguments):
        replies = [self.reply(tool, **arguments)]
        while following := re.search(r"with page=(\d+)", advice(replies[-1])):
            replies.append(self.reply(tool, **arguments, page=int(following[1])))
        return replies

    def read(self, tool, **arguments):
        return "".join(map(data, self.pages(tool, **arguments)))

    def request(self, request_id):
        text = self.read("fetch_request", request_id=request_id)
        instructions, _, rest = text.removeprefix("# Instructions\n").partition("\n\n# Schema of the answer\n")
        schema, _, prompt = rest.partition("\n\n# Prompt\n")
        return {"instructions": instructions, "schema": json.loads(schema), "prompt": prompt}

    def investigate(self, investigator, **arguments):
        """The report, and the requests that led to it."""
        asked = []
        while ids := waiting(reply := self.read("diagnose", **arguments)):
            assert len(asked) < 50
            for request_id in ids:
                asked.append(self.request(request_id))
                self.reply("answer_request", request_id=request_id, answer=investigator(asked[-1]))
        return reply, asked


def data(reply):
    return FENCED.fullmatch(reply)[2]


def advice(reply):
    return FENCED.fullmatch(reply)[3]


def waiting(reply):
    return re.findall(r"^- request_id=(\w+)", reply, re.MULTILINE)


@contextmanager
def connected(server=None):
    """To `server`, or else to one in this process with the settings of the current folder."""
    client = Client(server or build_server(".tracedig", Limits()))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Caller(portal, client)


def over_stdio(home):
    command = ["-m", "tracedig", "mcp"]
    return connected(StdioServerParameters(command=sys.executable, args=command, env={"HOME": str(home)}))
