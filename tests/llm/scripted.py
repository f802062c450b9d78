"""A loopback server that speaks the OpenAI chat and Anthropic wire formats and says what a callback tells it to.

    with ScriptedServer(lambda request: {"verdict": "failure"}) as server:
        settings = Settings(model="openai:scripted", base_url=server.url)

The callback returns a dictionary or a string (the model's answer), a `Say` or a `Fault`. It may block.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    answer: object
    ending: str = "complete"  # or "cut_off" or "refused"
    usage: tuple | None = (100, 20)  # tokens in and out


@dataclass
class Fault:
    status: int  # 0 closes the connection without a reply
    message: str = "scripted fault"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: bytes | None = None  # instead of an error object


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def anthropic(self):
        return self.path.partition("?")[0].endswith("/messages")

    @property
    def instructions(self):
        return _text(self.body.get("system", "")) or self._said_by("system", "developer")

    @property
    def prompt(self):
        return self._said_by("user")

    @property
    def schema(self):
        """The JSON schema that the server was asked to enforce, if any."""
        if self.anthropic:
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def schema_name(self):
        """The name of the answer's class. Only the OpenAI format carries it."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    def _said_by(self, *roles):
        return "\n".join(_text(message["content"]) for message in self.body["messages"] if message["role"] in roles)


class ScriptedServer:
    def __init__(self, script):
        self.script = script
        self.requests = []
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class MemoryAnswers(dict):
    """An answer cache for tests that have no store."""

    def put(self, key, value):
        self[key] = value


def in_turn(*replies):
    """A script that gives these replies in order, and then keeps giving the last."""
    remaining = iter(replies)
    return lambda request: next(remaining, replies[-1])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.owner.requests.append(request)
        reply = self.server.owner.script(request)
        if not isinstance(reply, Fault):
            say = reply if isinstance(reply, Say) else Say(reply)
            text = say.answer if isinstance(say.answer, str) else json.dumps(say.answer)
            self._send(200, json.dumps((_message if request.anthropic else _completion)(request, say, text)).encode())
        elif reply.status:
            error = {"type": reply.code or "error", "code": reply.code, "message": reply.message}
            default = json.dumps({"type": "error", "error": error}).encode()
            self._send(reply.status, default if reply.body is None else reply.body, reply.headers)

    def _send(self, status, data, headers=None):
        with suppress(ConnectionError):  # the client has timed out or was cancelled
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **(headers or {}),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def _completion(request, say, text):
    message = {"content": None, "refusal": text} if say.ending == "refused" else {"content": text}
    finish = "length" if say.ending == "cut_off" else "stop"
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 1,
        "model": request.body["model"],
        "provider": "scripted",
        "choices": [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}],
        "usage": say.usage
        and {"prompt_tokens": say.usage[0], "completion_tokens": say.usage[1], "total_tokens": sum(say.usage)},
    }


def _message(request, say, text):
    return {
        "id": "scripted",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": [{"type": "text", "text": text}],
        "stop_reason": {"complete": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}[say.ending],
        "stop_sequence": None,
        "usage": {"input_tokens": say.usage[0], "output_tokens": say.usage[1]},
    }


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
