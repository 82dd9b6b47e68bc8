"""Stands by a worker in a container, which the supervisor's signals cannot reach. Closing the pipe ends both."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import threading
from typing import Sequence

from edgebench_agent.base.os.launch import SIGNALLED_STATUS, agent_command, kill_group


def run_worker(folder: str, removed_variables: Sequence[str]) -> None:
    worker = subprocess.Popen(
        agent_command("edgebench_agent.worker.main", os.path.join(folder, "files")),
        stdin=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name not in removed_variables},
        start_new_session=True,
    )
    threading.Thread(target=_pass_requests, args=(worker,), daemon=True).start()
    status = worker.wait()
    kill_group(worker.pid)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(status if status >= 0 else SIGNALLED_STATUS - status)


def _pass_requests(worker: subprocess.Popen[bytes]) -> None:
    assert worker.stdin
    with contextlib.suppress(OSError):
        for line in sys.stdin.buffer:
            worker.stdin.write(line)
            worker.stdin.flush()
    kill_group(worker.pid)
