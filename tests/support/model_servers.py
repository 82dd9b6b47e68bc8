"""Real model servers on loopback ports of their own, as a user would have them running."""

import contextlib
import os
import signal
import subprocess

from tests.support.language_models import LLAMA
from tests.support.programs import SERVICES, call, eventually, status_of
from tests.support.sshd import accepts, free_port

OLLAMA = SERVICES / "ollama/bin"


@contextlib.contextmanager
def _running(command, port, path, env=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, start_new_session=True, **quiet) as server:
        try:
            eventually(lambda: accepts("127.0.0.1", port) and status_of(url + path) == 200)
            yield url
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def running_llama_server(model, *flags):
    port = free_port()
    options = "--model", model, "--host", "127.0.0.1", "--port", str(port), "--ctx-size", "1024", "--threads", "1"
    return _running([LLAMA / "llama-server", *options, *flags], port, "/health")


@contextlib.contextmanager
def running_ollama(folder, model, name):
    port = free_port()
    env = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    (folder / "Modelfile").write_text(f"FROM {model}\n")
    with _running([OLLAMA / "ollama", "serve"], port, "/api/version", env) as url:
        call([OLLAMA / "ollama"], "create", name, "-f", folder / "Modelfile", env=env)
        yield url
