"""Hosts over SSH, through paramiko."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import paramiko

from edgebench.inventory.hosts import Address
from edgebench.transport import routes
from edgebench.transport.base import ERROR_BYTES, Refused, Unreachable
from edgebench.transport.host_keys import HostKeyPolicy, in_order_of_trust
from edgebench.transport.known_hosts import known_keys
from edgebench.transport.login import Keyring, Login
from edgebench.transport.login_limit import LoginGate
from edgebench.transport.questions import Questions
from edgebench.transport.secrets import KeyFiles, Passwords
from edgebench.transport.ssh_config import SshSettings, resolve
from edgebench_agent.base.verbose import say

_MOST_JUMPS = 8
_KEEPALIVE_SECONDS = 30
# Far past the window that we grant, which paramiko does not enforce.
_MOST_UNREAD_BYTES = 16 * 2**20

# Its failures reach us as exceptions too. Left alone, it would also print them as tracebacks.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class _Connection(paramiko.Transport):
    # paramiko's own always puts certificates last.
    preferred_keys: Any = ()
    # It wakes this often only to see whether it was closed, which adds up over hundreds of hosts.
    _active_check_timeout = 1.0


@dataclass
class SshProcess:
    channel: paramiko.Channel
    resources: contextlib.ExitStack
    silence_seconds: float
    user: str
    _errors: bytearray = field(default_factory=bytearray)

    def write(self, data: bytes) -> None:
        self.channel.settimeout(2 * self.silence_seconds)
        try:
            # A packet at a time, because `sendall` copies all that is left after each one.
            sent = 0
            while sent < len(data):
                if not (count := self.channel.send(data[sent : sent + self.channel.out_max_packet_size])):
                    raise ConnectionError("the connection was closed")
                sent += count
        except (paramiko.SSHException, EOFError) as error:
            raise ConnectionError(str(error)) from None

    def read(self, timeout_seconds: float) -> bytes | None:
        if len(self.channel.in_buffer) > _MOST_UNREAD_BYTES:
            raise ConnectionError("the host sends more than SSH allows")
        self.channel.settimeout(timeout_seconds)
        try:
            self._take_errors()
            return self.channel.recv(2**18)
        except TimeoutError:
            return None
        except (paramiko.SSHException, EOFError):
            return b""

    def outcome(self) -> tuple[int | None, str]:
        self.channel.status_event.wait(2)
        with contextlib.suppress(OSError, EOFError, paramiko.SSHException):
            self._take_errors()
        status = self.channel.exit_status
        return status if status >= 0 else None, self._errors.decode(errors="replace")

    def close(self) -> None:
        self.resources.close()

    def _take_errors(self) -> None:
        # Left unread, they would use up the window that the output shares.
        if self.channel.recv_stderr_ready():
            self._errors += self.channel.recv_stderr(_MOST_UNREAD_BYTES)
            del self._errors[:-ERROR_BYTES]


class SshClient:
    """All that connections share: logins at once, secrets, and jump hosts."""

    def __init__(self, config_file: Path | None, parallel_logins: int, accept_new: bool, questions: Questions) -> None:
        self._config_file = config_file
        self._gate = LoginGate(parallel_logins)
        self._policy = HostKeyPolicy(questions, accept_new)
        self.keyring = Keyring(questions, KeyFiles(questions), Passwords(questions))
        self._jump_hosts = routes.JumpHosts(self._connect_to_jump)
        self._loop_free: set[Address] = set()

    def start(self, address: Address, command: str) -> SshProcess:
        with self._gate.turn(), contextlib.ExitStack() as resources:
            settings = resolve(address, self._config_file)
            connection = self._connect(settings, resources, depth=0)
            try:
                channel = connection.open_session(timeout=settings.connect_seconds)
                # paramiko would wait for ever for the reply to this request.
                with _closed_after(settings.silence_seconds, connection):
                    channel.exec_command(command)
            except (OSError, EOFError, paramiko.SSHException) as error:
                raise Unreachable(routes.cannot_connect(settings, error)) from None
            return SshProcess(channel, resources.pop_all(), settings.silence_seconds, settings.user)

    def close(self) -> None:
        self._jump_hosts.close()

    def _connect_to_jump(self, address: Address, resources: contextlib.ExitStack, depth: int) -> paramiko.Transport:
        settings = resolve(address, self._config_file)
        connection = self._connect(settings, resources, depth)
        connection.set_keepalive(_KEEPALIVE_SECONDS)
        return connection

    def _connect(self, settings: SshSettings, resources: contextlib.ExitStack, depth: int) -> paramiko.Transport:
        route = (
            f"through {settings.jump.host}"
            if settings.jump
            else "through its ProxyCommand"
            if settings.proxy_command
            else "directly"
        )
        say(f"connecting to {settings.user}@{settings.hostname} port {settings.port} {route}")
        try:
            connection = resources.enter_context(_Connection(self._route(settings, resources, depth)))
            known = known_keys(settings)
            options = connection.get_security_options()
            # GCM needs no separate MAC, which is most of the work of sending a file. paramiko puts it last.
            options.ciphers = sorted(options.ciphers, key=lambda name: "gcm" not in name)
            plain = options.key_types
            connection.preferred_keys = in_order_of_trust(
                [*plain, *(f"{one}-cert-v01@openssh.com" for one in plain)], known
            )
            connection.banner_timeout = settings.connect_seconds
            connection.start_client(timeout=2 * settings.connect_seconds)
            self._policy.verify(connection.get_remote_server_key(), known, settings)
            say(f"{settings.known_as}: its {connection.host_key_type} host key is trusted")
            Login(connection, settings, self.keyring, is_jump=depth > 0).log_in()
        except (OSError, EOFError, UnicodeError, paramiko.SSHException) as error:
            raise Unreachable(routes.cannot_connect(settings, error)) from None
        return connection

    def _route(self, settings: SshSettings, resources: contextlib.ExitStack, depth: int) -> Any:
        if settings.jump:
            if depth == 0:
                self._refuse_loop(settings.jump)
            return self._jump_hosts.tunnel(settings, resources, depth)
        return (routes.through_command if settings.proxy_command else routes.directly)(settings, resources)

    def _refuse_loop(self, first: Address) -> None:
        jump: Address | None = first
        for _ in range(_MOST_JUMPS):
            if jump is None or first in self._loop_free:
                self._loop_free.add(first)
                return
            jump = resolve(jump, self._config_file).jump
        raise Refused(f"its ProxyJump settings go round in a circle. Give {first.host} 'ProxyJump none'.")


@contextlib.contextmanager
def _closed_after(seconds: float, connection: paramiko.Transport) -> Iterator[None]:
    timer = threading.Timer(seconds, connection.close)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
