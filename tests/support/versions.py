"""Two versions of a user's work, as commits or as folders."""

import json
import subprocess

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]


def git(folder, *arguments):
    return subprocess.check_output([*GIT, "-C", folder, *map(str, arguments)], text=True).strip()


def write_files(folder, files):
    """A list is a plan's entries."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps({"benchmarks": content}))
    return folder


def commit(folder, files):
    write_files(folder, files)
    git(folder, "init", "-q", "-b", "main") if not (folder / ".git").exists() else None
    git(folder, "add", ".")
    git(folder, "commit", "-q", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


def snapshot(folder):
    """Of every file and folder, git's own included."""
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def function(name="build", **more):
    return {"workload": "python", "file": "work.py", "function": name, "torch": False, "budget": "200ms", **more}
