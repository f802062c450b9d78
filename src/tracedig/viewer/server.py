"""The HTTP side of the viewer. No part of a request ever names a file."""

import socketserver
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import msgspec

from tracedig.errors import TracedigError, UsageError
from tracedig.render.html.shell import Shell
from tracedig.store import Store
from tracedig.viewer.labels import Review
from tracedig.viewer.pages import NotFound, Pages

ADDRESS = "127.0.0.1"
LARGEST_BODY = 16_384


class Viewer(ThreadingHTTPServer):
    """Listens from the moment it is made. A `port` of 0 takes a free one."""

    def __init__(self, store: Store, folder: Path, *, experiment: str | None = None, port: int = 0) -> None:
        self.pages = Pages(store, folder, experiment)
        self.shell = Shell(served=True)
        try:
            super().__init__((ADDRESS, port), _Handler)
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {error.strerror}; pass another --port") from None
        port = self.server_address[1]
        self.url = f"http://{ADDRESS}:{port}/"
        self.hosts = {name if port == 80 else f"{name}:{port}" for name in (ADDRESS, "localhost")}

    def server_bind(self) -> None:
        # HTTPServer's own would look up this machine's name, which can take seconds.
        socketserver.TCPServer.server_bind(self)


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        try:
            self._check_sender()
            path, _, query = self.path.partition("?")
            if (self.command, path) == ("GET", "/"):
                self._send(HTTPStatus.OK, "text/html", self.server.shell.opening + self.server.shell.closing)
            else:
                self._send_json(HTTPStatus.OK, self._answer(path, dict(parse_qsl(query))))
        except (ConnectionError, TimeoutError):
            raise
        except (_Refusal, TracedigError, OSError) as error:
            self._send_json(_status_of(error), {"error": str(error)})

    do_POST = do_GET

    def _check_sender(self) -> None:
        """Another site's page can make the browser call this port, by its address or by a name that points to it."""
        hosts = [host.lower() for host in self.headers.get_all("Host", [])]
        if len(hosts) != 1 or hosts[0] not in self.server.hosts:
            raise _Refusal(HTTPStatus.FORBIDDEN, f"the viewer answers only at {self.server.url}")
        foreign_origin = any(origin != f"http://{hosts[0]}" for origin in self.headers.get_all("Origin", []))
        foreign_site = self.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if foreign_origin or (foreign_site and self.path.startswith("/api/")):
            raise _Refusal(HTTPStatus.FORBIDDEN, "the viewer answers only its own pages")

    def _answer(self, path: str, query: dict[str, str]) -> object:
        pages, experiment, run = self.server.pages, query.get("experiment"), query.get("run", "")
        match self.command, path:
            case "GET", "/api/experiments":
                return pages.experiments()
            case "GET", "/api/batch":
                return pages.batch(experiment)
            case "GET", "/api/patterns":
                return pages.patterns(experiment)
            case "GET", "/api/run":
                return pages.run(experiment, run)
            case "POST", "/api/label":
                return pages.save_review(experiment, run, self._review())
        raise NotFound("no such page")

    def _review(self) -> Review:
        if self.headers.get_content_type() != "application/json":
            raise _Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a label is sent as application/json")
        try:
            length = int(self.headers.get("Content-Length", ""))
        except ValueError:
            raise _Refusal(HTTPStatus.LENGTH_REQUIRED, "a label needs a Content-Length") from None
        if not 0 <= length <= LARGEST_BODY:
            raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a label has at most {LARGEST_BODY:,} bytes")
        try:
            return msgspec.json.decode(self.rfile.read(length), type=Review)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"not a label: {error}") from None

    def _send_json(self, status: HTTPStatus, data: object) -> None:
        self._send(status, "application/json", msgspec.json.encode(data))

    def _send(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", f"{self.server.shell.policy}; frame-ancestors 'none'")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The page shows every error, so the terminal stays quiet."""


def _status_of(error: Exception) -> HTTPStatus:
    if isinstance(error, _Refusal):
        return error.status
    if isinstance(error, NotFound):
        return HTTPStatus.NOT_FOUND
    return HTTPStatus.BAD_REQUEST if isinstance(error, UsageError) else HTTPStatus.INTERNAL_SERVER_ERROR
