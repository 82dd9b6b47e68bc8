"""Takes one request, {"action", "arguments"}. The action's module has a function `answer`."""

from __future__ import annotations

import contextlib
import importlib
import json
import sys

from edgebench_agent.base.errors import EdgebenchError, describe_os_error
from edgebench_agent.link.frames import send


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return
    request = json.loads(line)
    with contextlib.suppress(BrokenPipeError):
        try:
            answer = importlib.import_module(f"edgebench_agent.link.{request['action']}").answer
            send("answer", json.dumps(answer(**request["arguments"])))
        except BrokenPipeError:
            raise
        except EdgebenchError as error:
            send("failed", str(error))
        except OSError as error:
            send("failed", describe_os_error(error))
