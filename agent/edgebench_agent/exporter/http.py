"""An HTTP server that slow or many clients cannot wedge: when it is full, the one heard from longest ago goes."""

from __future__ import annotations

import contextlib
import socket
import socketserver
import sys
import threading
from dataclasses import dataclass
from typing import Any, Callable, Mapping

from edgebench_agent.base.errors import EdgebenchError
from edgebench_agent.exporter.access import Access
from edgebench_agent.exporter.address import format_listen, parse_listen

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MOST_CLIENTS = 32
# Prometheus keeps its connection between scrapes.
_IDLE_SECONDS = 120.0
_MOST_HEAD_BYTES = 16384
_REASONS = {200: "OK", 400: "Bad Request", 401: "Unauthorized", 404: "Not Found", 405: "Method Not Allowed"}


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


# From a path, still percent-encoded, and the headers by their lower-case names.
Application = Callable[[str, Mapping[str, str]], Response]


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    block_on_close = False
    request_queue_size = 512

    def __init__(self, listen: str, access: Access, application: Application, most_clients: int = MOST_CLIENTS) -> None:
        self.access, self.application = access, application
        self._most_clients = most_clients
        # In the order of their last requests.
        self._clients: dict[socket.socket, None] = {}
        self._lock = threading.Lock()
        try:
            self.address_family, *_, address = socket.getaddrinfo(*parse_listen(listen), type=socket.SOCK_STREAM)[0]
            super().__init__(address, _Conversation)  # type: ignore[arg-type]
        except (OSError, UnicodeError) as error:
            raise EdgebenchError(f"cannot listen on {listen}: {error}. Choose another address with --listen.") from None

    @property
    def url(self) -> str:
        address = format_listen(str(self.server_address[0]), self.server_address[1])
        return f"{'https' if self.access.tls else 'http'}://{address}"

    def serve_until_interrupted(self) -> None:
        with contextlib.suppress(KeyboardInterrupt):
            self.serve_forever(poll_interval=3600)

    def get_request(self) -> tuple[socket.socket, Any]:
        client, address = super().get_request()
        client.settimeout(_IDLE_SECONDS)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.access.tls:
            # The handshake is left to the client's own thread.
            client = self.access.tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        self.heard_from(client)
        return client, address

    def heard_from(self, client: socket.socket) -> None:
        with self._lock:
            self._clients.pop(client, None)
            self._clients[client] = None
            if len(self._clients) > self._most_clients:
                oldest = next(iter(self._clients))
                del self._clients[oldest]
                with contextlib.suppress(OSError):
                    # Not SSLSocket's own, which would take the session from under the thread that reads it.
                    socket.socket.shutdown(oldest, socket.SHUT_RDWR)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._clients.pop(request, None)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exc_info()[1], OSError):
            print(f"a request failed with {error!r}. Please report it.", file=sys.stderr)


class _Conversation(socketserver.StreamRequestHandler):
    """Only GET and HEAD, which have no body. http.server would add 8 MB of e-mail and TLS code to the exporter."""

    server: Server
    timeout = _IDLE_SECONDS

    def handle(self) -> None:
        while head := self._head():
            self.server.heard_from(self.request)
            method, target, version = [*head[0].split(), "", "", ""][:3]
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in head[1:])}
            response = self._respond(method, target, version, headers)
            goes_on = (
                response.status not in (400, 405) and version == "HTTP/1.1" and headers.get("connection") != "close"
            )
            lines = [
                f"HTTP/1.1 {response.status} {_REASONS.get(response.status, 'Service Unavailable')}",
                f"Content-Type: {response.content_type}",
                f"Content-Length: {len(response.body)}",
                "X-Content-Type-Options: nosniff",
                *["WWW-Authenticate: Bearer"] * (response.status == 401),
                *["Connection: close"] * (not goes_on),
            ]
            self.wfile.write("\r\n".join([*lines, "", ""]).encode() + (b"" if method == "HEAD" else response.body))
            if not goes_on:
                return

    def _head(self) -> list[str]:
        """Empty if the client has gone, or says too much."""
        lines: list[str] = []
        room = _MOST_HEAD_BYTES
        while (line := self.rfile.readline(room)).endswith(b"\n"):
            if not line.strip():
                return lines
            lines.append(line.decode("latin-1"))
            room -= len(line)
        return []

    def _respond(self, method: str, target: str, version: str, headers: Mapping[str, str]) -> Response:
        if method not in ("GET", "HEAD"):
            return Response(405, b"Only GET is served.\n")
        if (
            not version.startswith("HTTP/1.")
            or "transfer-encoding" in headers
            or headers.get("content-length", "0") != "0"
        ):
            return Response(400, b"Send an HTTP/1.1 request with no body.\n")
        if not self.server.access.allows(headers.get("authorization", "")):
            return Response(401, b"Send the token as 'Authorization: Bearer TOKEN'.\n")
        return self.server.application(target.partition("?")[0], headers)
