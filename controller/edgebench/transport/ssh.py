"""A host over SSH, through paramiko."""

from __future__ import annotations

import contextlib
import logging
import shlex
import socket
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import paramiko

from edgebench.inventory.hosts import Address
from edgebench.transport.base import Unreachable
from edgebench.transport.host_keys import known_keys, verify
from edgebench.transport.login import log_in
from edgebench.transport.ssh_config import SshSettings, resolve

_WRITE_SECONDS = 60.0
_ERROR_BYTES = 4096

# Its failures reach us as exceptions too. Left alone, it would also print them as tracebacks.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class SshProcess:
    channel: paramiko.Channel
    resources: contextlib.ExitStack

    def write(self, data: bytes) -> None:
        self.channel.settimeout(_WRITE_SECONDS)
        try:
            self.channel.sendall(data)
        except (paramiko.SSHException, EOFError) as error:
            raise ConnectionError(str(error)) from None

    def read(self, timeout_seconds: float) -> bytes | None:
        self.channel.settimeout(timeout_seconds)
        try:
            return self.channel.recv(2**16)
        except TimeoutError:
            return None

    def outcome(self) -> tuple[int | None, str]:
        self.channel.status_event.wait(2)
        errors = self.channel.recv_stderr(2**21) if self.channel.recv_stderr_ready() else b""
        status = self.channel.exit_status
        return status if status >= 0 else None, errors[-_ERROR_BYTES:].decode(errors="replace")

    def close(self) -> None:
        self.resources.close()


@dataclass(frozen=True)
class SshTransport:
    address: Address
    config_file: Path | None
    # Shared by all hosts: sshd and jump hosts drop connections when too many log in at once.
    logins: threading.Semaphore
    default_python: str = "python3"

    def start(self, command: str) -> SshProcess:
        with self.logins, contextlib.ExitStack() as resources:
            settings = resolve(self.address, self.config_file)
            try:
                channel = self._connect(settings, resources).open_session(timeout=settings.connect_seconds)
                channel.exec_command(command)
            except (OSError, EOFError, UnicodeError, paramiko.SSHException) as error:
                cause = getattr(error, "strerror", None) or str(error) or "the connection was closed"
                raise Unreachable(
                    f"cannot connect to {settings.hostname} port {settings.port}: {cause.rstrip('.')}. "
                    f"Check that this works: {self._ssh_command()}"
                ) from None
            return SshProcess(channel, resources.pop_all())

    def _connect(self, settings: SshSettings, resources: contextlib.ExitStack) -> paramiko.Transport:
        if settings.proxy_command:
            link = _through_proxy(settings.proxy_command, settings.connect_seconds, resources)
        else:
            link = resources.enter_context(
                socket.create_connection((settings.hostname, settings.port), settings.connect_seconds)
            )
            # Without this, each exchange waits 40 ms for a delayed acknowledgement.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = resources.enter_context(paramiko.Transport(link))
        known = known_keys(settings)
        # Ask first for a type of key that we know the host by.
        known_types = {key.key_type for key in known if not key.marker}
        options = connection.get_security_options()
        options.key_types = sorted(
            options.key_types,
            key=lambda name: ("ssh-rsa" if name.startswith("rsa-") else name) not in known_types,
        )
        connection.banner_timeout = settings.connect_seconds
        connection.start_client(timeout=2 * settings.connect_seconds)
        verify(connection.get_remote_server_key(), known, settings, self._ssh_command())
        log_in(connection, settings)
        return connection

    def _ssh_command(self) -> str:
        address = self.address
        options = ["-F", str(self.config_file)] if self.config_file else []
        options += ["-p", str(address.port)] if address.port else []
        return shlex.join(["ssh", *options, f"{address.user}@{address.host}" if address.user else address.host])


def _through_proxy(command: str, timeout_seconds: float, resources: contextlib.ExitStack) -> socket.socket:
    ours, theirs = socket.socketpair()
    errors = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with theirs:
        proxy = subprocess.Popen(
            f"exec {command}",
            shell=True,
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=errors,
            start_new_session=True,
        )
    resources.callback(proxy.wait)
    resources.callback(proxy.kill)
    resources.enter_context(ours)
    ours.settimeout(timeout_seconds)
    # A server speaks first. If the proxy ends before that, its own message says more than paramiko's would.
    if not ours.recv(1, socket.MSG_PEEK):
        errors.seek(0)
        raise ConnectionError(
            f"the proxy failed: {' '.join(errors.read(_ERROR_BYTES).decode(errors='replace').split())}"
        )
    return ours
