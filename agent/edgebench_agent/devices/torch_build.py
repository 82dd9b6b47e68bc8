"""Which torch is installed, from the text of its version.py. Importing it would take seconds."""

from __future__ import annotations

import re

from edgebench_agent.core.system import System


def torch_build(source: str) -> System:
    values = dict(re.findall(r"^(\w+)\b[^=\n]*= *['\"]([^'\"]+)", source, re.M))
    return {"torch": values.get("__version__"), "cuda": values.get("cuda")}
