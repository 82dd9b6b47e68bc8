"""The project as a user would clone it."""

import shutil
import subprocess

from tests.support.programs import ROOT, call


def commit_working_tree(folder):
    """Makes the folder a repository whose one commit holds the working tree."""
    listed = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listed.decode().split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Start"]):
        call(git, *command, cwd=folder)
    return folder
