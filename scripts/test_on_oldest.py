"""Runs the agent's tests on Python 3.8 and torch 1.11, with the dependency versions that the agent carries."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # Unpacked, as on a device: from the zip, each start would compile them again.
        with zipfile.ZipFile(ROOT / "controller/edgebench/bundle/dependencies.zip") as archive:
            archive.extractall(folder)
        paths = [ROOT / "agent", Path(folder, "edgebench_dependencies")]
        command = [ROOT / ".services/oldest/bin/python", "-m", "pytest", *(sys.argv[1:] or ["tests/agent"])]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONNOUSERSITE": "1"}
        sys.exit(subprocess.run(command, cwd=ROOT, env=environment).returncode)
