"""What a worker in a container needs, sent down its pipe: it shares no file with this host."""

from __future__ import annotations

import io
import json
import tarfile
from pathlib import Path
from typing import Iterator

import edgebench_agent
from edgebench_agent.base.hashing import BLOCK_BYTES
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
run_worker(folder, sys.argv[2], sys.argv[3:])
"""


def container_start(
    command: str, files: Path, plan_folder: Path, removed_variables: frozenset[str]
) -> tuple[list[str], Iterator[bytes]]:
    """The command line, and what to write to it first."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if "__pycache__" in member.name else member

    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", dereference=True) as archive:
        archive.add(Path(edgebench_agent.__file__).parent, "edgebench_agent", filter=plain)
    arguments = [
        "-c",
        _BOOTSTRAP,
        str(content.tell()),
        plan_folder.relative_to(files).as_posix(),
        *sorted(removed_variables),
    ]
    return [*container_command(command), *arguments], _first_input(content.getvalue(), files)


def _first_input(code: bytes, root: Path) -> Iterator[bytes]:
    yield code
    found = {path: path.stat() for path in sorted(root.rglob("*")) if path.is_file()}
    listed = [(path.relative_to(root).as_posix(), one.st_size, one.st_mode & 0o777) for path, one in found.items()]
    yield json.dumps(listed).encode() + b"\n"
    for path, status in found.items():
        with path.open("rb") as file:
            for start in range(0, status.st_size, BLOCK_BYTES):
                yield file.read(min(BLOCK_BYTES, status.st_size - start))
