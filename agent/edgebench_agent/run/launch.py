"""Starts another process on this very copy of the agent, wherever it was installed or unpacked."""

from __future__ import annotations

import sys
from pathlib import Path

import edgebench_agent

BUNDLED_DEPENDENCIES = "edgebench_dependencies"

# The package is loaded by location. Putting its parent on sys.path could shadow the standard library, and
# the working directory, which -c puts there, could shadow anything.
_BOOTSTRAP = """\
import sys
package, module, *first_paths = sys.argv[1].split("\\n")
sys.path[:] = first_paths + [path for path in sys.path if path]
import importlib.util
spec = importlib.util.spec_from_file_location("edgebench_agent", package)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
importlib.import_module(module).main(*sys.argv[2:])
"""


def agent_command(module: str, *arguments: str, with_dependencies: bool = False) -> list[str]:
    """Calls the module's main(). The worker goes without our dependencies, so users' code sees its own."""
    package = Path(edgebench_agent.__file__).absolute()
    bundled = package.parent.parent / BUNDLED_DEPENDENCIES
    first_paths = [str(bundled)] if with_dependencies and bundled.is_dir() else []
    return [sys.executable, "-c", _BOOTSTRAP, "\n".join([str(package), module, *first_paths]), *arguments]
