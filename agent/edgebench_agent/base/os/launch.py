"""Starts another process on this very copy of the agent, wherever it was installed or unpacked."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import sys
from pathlib import Path

import edgebench_agent
from edgebench_agent.base.errors import EdgebenchError

# A shell reports a signal as this plus its number.
SIGNALLED_STATUS = 128

# The package is loaded by location. Putting its parent on sys.path could shadow the standard library, and
# the working directory, which -c puts there, could shadow anything.
_BOOTSTRAP = """\
import sys
package, module, *first_paths = sys.argv[1].split("\\n")
sys.path[:] = first_paths + [path for path in sys.path if path]
import importlib.util, os
if os.path.exists(package):
    spec = importlib.util.spec_from_file_location("edgebench_agent", package)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
else:  # inside the .pyz
    sys.path.insert(0, os.path.dirname(os.path.dirname(package)))
importlib.import_module(module).main(*sys.argv[2:])
"""


def agent_command(
    module: str, *arguments: str, with_dependencies: bool = False, python: str = sys.executable
) -> list[str]:
    """Calls the module's main(). The worker goes without our dependencies, so users' code sees its own."""
    package = Path(edgebench_agent.__file__).absolute()
    bundled = bundled_dependencies()
    first_paths = [str(bundled)] if with_dependencies and bundled.is_dir() else []
    return [python, "-c", _BOOTSTRAP, "\n".join([str(package), module, *first_paths]), *arguments]


def bundled_dependencies() -> Path:
    """Where they are if this copy of the agent came as a .pyz."""
    return Path(edgebench_agent.__file__).absolute().parent.parent / "edgebench_dependencies"


def container_command(written: str) -> list[str]:
    """A host's `worker:` command, which the user wrote for a shell, ready for Python's arguments."""
    return ["/bin/sh", "-c", f'{written.strip()} "$@"', "worker"]


def kill_group(leader: int) -> None:
    """Ends a child that leads its own session, with all that it started. macOS refuses for one that has ended."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def hold_own_code() -> None:
    """Keeps this copy of the agent from being pruned for as long as this process lives."""
    with contextlib.suppress(OSError):
        fcntl.flock(os.open(Path(edgebench_agent.__file__).parent.parent, os.O_RDONLY), fcntl.LOCK_SH)


def own_archive() -> Path:
    """The .pyz that this agent came from."""
    if edgebench_agent.archive:
        return Path(edgebench_agent.archive)
    raise EdgebenchError("only the agent as one file can install itself. Make that with 'edgebench bundle -o FILE'.")
