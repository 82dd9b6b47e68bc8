"""Asks the controller for the files that this device lacks.

A `wanted` frame lists hashes, each with the byte to start from. The controller answers with those bytes and no more.
"""

from __future__ import annotations

import json
from functools import partial
from typing import Iterator, Mapping, Sequence

from edgebench_agent.base.hashing import BLOCK_BYTES
from edgebench_agent.link.frames import heartbeat, receive_bytes, send
from edgebench_agent.plan.model import Attachment
from edgebench_agent.run.detach import start_detached
from edgebench_agent.run.file_cache import LARGE_BYTES, FileCache
from edgebench_agent.run.job import Job
from edgebench_agent.run.plan_files import gathered_files


def start_with_files(job: Job, secrets: Mapping[str, str]) -> None:
    with heartbeat(), gathered_files(job.plan, None if job.is_local else _fetch) as files:
        start_detached(job, False, secrets, files.place)


def _fetch(cache: FileCache, missing: Sequence[Attachment]) -> None:
    large = [file for file in missing if file.size >= LARGE_BYTES]
    # All in one request, which spares each a round trip.
    if small := [file for file in missing if file.size < LARGE_BYTES]:
        _ask([(file, 0) for file in small], cache.bytes_to_come(missing))
    for file in small:
        cache.add(file, partial(_blocks, file))
    for position, file in enumerate(large):
        cache.add(file, partial(_asked_for, file, cache.bytes_to_come(large[position + 1 :])))


def _asked_for(file: Attachment, later_bytes: int, offset: int) -> Iterator[bytes]:
    _ask([(file, offset)], file.size - offset + later_bytes)
    return _blocks(file, offset)


def _ask(wanted: Sequence[tuple[Attachment, int]], bytes_to_come: int) -> None:
    files = [(file.sha256, offset) for file, offset in wanted]
    send("wanted", json.dumps({"files": files, "bytes_to_come": bytes_to_come}))


def _blocks(file: Attachment, offset: int) -> Iterator[bytes]:
    size = file.size - offset
    while size:
        block = receive_bytes(min(size, BLOCK_BYTES))
        size -= len(block)
        yield block
