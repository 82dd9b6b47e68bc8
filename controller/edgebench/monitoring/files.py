"""The dashboards, rules and compose file. A wheel carries them, and an editable install uses its checkout's."""

import shutil
from pathlib import Path

from edgebench_agent.base.errors import InputError

_PACKAGED = Path(__file__).resolve().with_name("packaged")
_ROOT = _PACKAGED if _PACKAGED.is_dir() else _PACKAGED.parents[3]
DEPLOY, DASHBOARDS = _ROOT / "deploy", _ROOT / "dashboards/json"


def export_files(folder: Path) -> None:
    """Laid out as in a checkout, which the compose file's paths rely on."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is already there, and not empty. Name a new folder.")
    for source in (DEPLOY, DASHBOARDS):
        shutil.copytree(source, folder / source.relative_to(_ROOT))
