"""Offers the controller what a run has left for it, such as logs.

An `outputs` frame lists the files. The controller answers with the line `fetch HASH:OFFSET...`, and gets those bytes
in `output` frames.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from edgebench_agent.base.hashing import BLOCK_BYTES, blocks_of, sha256_of
from edgebench_agent.link.frames import heartbeat, receive_bytes, send


def send_outputs(folder: Path) -> None:
    with heartbeat():
        hashes = {path: sha256_of(path) for path in sorted(folder.rglob("*")) if path.is_file()}
    listed = [
        {"name": path.relative_to(folder).as_posix(), "sha256": sha256, "size": path.stat().st_size}
        for path, sha256 in hashes.items()
    ]
    send("outputs", json.dumps(listed))
    paths = {sha256: path for path, sha256 in hashes.items()}
    said = b""
    # A late `cancel`, or input for a program, may come first.
    while not (request := re.search(rb"(?m)^fetch(.*)\n", said)):
        said += receive_bytes(BLOCK_BYTES)
    for wanted in request[1].decode().split():
        sha256, _, offset = wanted.partition(":")
        with paths[sha256].open("rb") as file:
            file.seek(int(offset))
            for block in blocks_of(file):
                send("output", block)
