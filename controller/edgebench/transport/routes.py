"""The three ways to a host's port: directly, through a ProxyCommand, and through a jump host."""

import contextlib
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import paramiko

from edgebench.inventory.hosts import Address
from edgebench.transport.base import ERROR_BYTES, Down, Refused, Unreachable
from edgebench.transport.ssh_config import SshSettings
from edgebench_agent.base.os.launch import kill_group

_ADMINISTRATIVELY_PROHIBITED = 1


def directly(settings: SshSettings, resources: contextlib.ExitStack) -> socket.socket:
    try:
        link = socket.create_connection((settings.hostname, settings.port), settings.connect_seconds)
    except (OSError, UnicodeError) as error:
        raise Down(cannot_connect(settings, error)) from None
    resources.enter_context(link)
    # Without this, each exchange waits 40 ms for a delayed acknowledgement.
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def through_command(settings: SshSettings, resources: contextlib.ExitStack) -> socket.socket:
    ours, theirs = socket.socketpair()
    errors = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with theirs:
        proxy = subprocess.Popen(
            f"exec {settings.proxy_command}",
            shell=True,
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=errors,
            start_new_session=True,
        )
    resources.callback(_end, proxy)
    resources.enter_context(ours)
    ours.settimeout(settings.connect_seconds)
    # A server speaks first. If the proxy ends before that, its own message says more than paramiko's would.
    if not ours.recv(1, socket.MSG_PEEK):
        errors.seek(0)
        said = " ".join(errors.read(ERROR_BYTES).decode(errors="replace").split())
        failure = Refused if "Permission denied" in said or "Host key verification" in said else Unreachable
        raise failure(cannot_connect(settings, f"the proxy failed: {said}"))
    return ours


def cannot_connect(settings: SshSettings, error: object) -> str:
    cause = getattr(error, "strerror", None) or str(error) or "the connection was closed"
    return (
        f"cannot connect to {settings.hostname} port {settings.port}: {cause.rstrip('. ')}. "
        f"Check that this works: {settings.ssh_command}"
    )


def _end(proxy: subprocess.Popen[bytes]) -> None:
    kill_group(proxy.pid)
    proxy.wait()


class Tunnel:
    """A channel as a socket. paramiko may send a channel's data after its close, and sshd then drops every tunnel."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self._lock = threading.Lock()
        self._closed = False
        self.recv, self.settimeout = channel.recv, channel.settimeout

    def send(self, data: bytes) -> int:
        with self._lock:
            return self._channel.send(data)

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError, EOFError, paramiko.SSHException):
            self._closed = True
            self._channel.close()


@dataclass
class _Jump:
    resources: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    lock: threading.Lock = field(default_factory=threading.Lock)
    connection: paramiko.Transport | None = None
    failure: Unreachable | None = None
    users: int = 0


class JumpHosts:
    """One login to each jump host serves all hosts behind it, so it asks for one code and sees no flood."""

    def __init__(self, connect: Callable[[Address, contextlib.ExitStack, int], paramiko.Transport]) -> None:
        self._connect = connect
        self._jumps: dict[Address, _Jump] = {}
        self._lock = threading.Lock()

    def tunnel(self, settings: SshSettings, resources: contextlib.ExitStack, depth: int) -> Tunnel:
        address = settings.jump
        assert address
        with self._lock:
            jump = self._jumps.setdefault(address, _Jump())
            jump.users += 1
        resources.callback(self._leave, address, jump)
        try:
            connection = self._log_in(address, jump, depth)
            channel = connection.open_channel(
                "direct-tcpip", (settings.hostname, settings.port), ("127.0.0.1", 0), timeout=settings.connect_seconds
            )
        except Unreachable as error:
            if not isinstance(error, Refused):
                self._retire(address, jump)
            raise type(error)(f"the jump host {address.host}: {error}") from None
        except (OSError, EOFError, paramiko.SSHException) as error:
            # paramiko gives a refusal's details to only one of the threads that wait.
            if connection.is_active() and "Timeout" not in str(error):
                if getattr(error, "code", None) == _ADMINISTRATIVELY_PROHIBITED:
                    raise Refused(f"the jump host {address.host} does not allow forwarding to it.") from None
                raise Down(cannot_connect(settings, f"the jump host {address.host} cannot reach it")) from None
            # Either end may have fallen silent. Those that use this login keep it; the next gets a new one.
            self._retire(address, jump)
            raise Unreachable(cannot_connect(settings, f"no answer through the jump host {address.host}")) from None
        tunnel = Tunnel(channel)
        resources.callback(tunnel.close)
        return tunnel

    def close(self) -> None:
        with self._lock:
            jumps, self._jumps = self._jumps, {}
        for jump in jumps.values():
            jump.resources.close()

    def _log_in(self, address: Address, jump: _Jump, depth: int) -> paramiko.Transport:
        with jump.lock:
            if jump.failure:
                raise jump.failure
            try:
                jump.connection = jump.connection or self._connect(address, jump.resources, depth + 1)
            except Unreachable as error:
                jump.failure = error
                raise
            return jump.connection

    def _retire(self, address: Address, jump: _Jump) -> None:
        with self._lock:
            if self._jumps.get(address) is jump:
                del self._jumps[address]

    def _leave(self, address: Address, jump: _Jump) -> None:
        with self._lock:
            jump.users -= 1
            is_abandoned = not jump.users and self._jumps.get(address) is not jump
        if is_abandoned:
            jump.resources.close()
