"""Gives the virtualenv that runs this a torch: its own, that of the Python it was made from, or a new one."""

import importlib.util
import subprocess
import sys
import sysconfig
from pathlib import Path

LOCATE_TORCH = "import os, torch; print(os.path.dirname(os.path.dirname(torch.__file__)))"
LIST_SITES = "import sys; print(*(path for path in sys.path if path.endswith('-packages')), sep='\\n')"


def main(base_python: str) -> None:
    if importlib.util.find_spec("torch"):
        return
    found = subprocess.run([base_python, "-c", LOCATE_TORCH], capture_output=True, text=True)
    if found.returncode == 0:
        # Unlike --system-site-packages, this also reaches a torch that lives in another virtualenv.
        folder = found.stdout.splitlines()[-1]
        sites = subprocess.check_output([base_python, "-c", LIST_SITES], text=True)
        Path(sysconfig.get_path("purelib"), "existing-torch.pth").write_text(f"{folder}\n{sites}")
        print(f"Using the torch in {folder}", file=sys.stderr)
        return
    print("Installing torch", file=sys.stderr)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--editable", ".[torch]"]
    sys.exit(subprocess.run(install).returncode)


if __name__ == "__main__":
    main(sys.argv[1])
