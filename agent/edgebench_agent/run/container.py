"""What a worker in a container needs, sent down its pipe: it shares no file with this host."""

from __future__ import annotations

import io
import tarfile
from pathlib import Path

import edgebench_agent
from edgebench_agent.base.os.launch import container_command

_BOOTSTRAP = """\
import io, sys, tarfile, tempfile
if sys.version_info < (3, 8):
    sys.exit("%s is Python %d.%d, and the worker needs 3.8 or later" % ((sys.executable,) + sys.version_info[:2]))
content = sys.stdin.buffer.read(int(sys.argv[1]))
folder = tempfile.mkdtemp(prefix="edgebench-")
archive = tarfile.open(fileobj=io.BytesIO(content))
archive.extraction_filter = lambda member, path: member
archive.extractall(folder)
archive.close()
del archive, content
sys.path[:] = [folder] + [path for path in sys.path if path]
from edgebench_agent.worker.in_container import run_worker
run_worker(folder, sys.argv[2:])
"""


def container_start(command: str, files: Path, removed_variables: frozenset[str]) -> tuple[list[str], bytes]:
    """The command line, and what to write to it first."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if "__pycache__" in member.name else member

    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", dereference=True) as archive:
        archive.add(Path(edgebench_agent.__file__).parent, "edgebench_agent", filter=plain)
        archive.add(files, "files", filter=plain)
    arguments = ["-c", _BOOTSTRAP, str(content.tell()), *sorted(removed_variables)]
    return [*container_command(command), *arguments], content.getvalue()
