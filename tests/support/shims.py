"""Small libraries for LD_PRELOAD, which stand in for what a test may not change on this machine."""

import subprocess
from pathlib import Path


def compile_shim(name, folder):
    library = folder / f"{name}.so"
    source = Path(__file__).with_name(f"fake_{name}.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library
