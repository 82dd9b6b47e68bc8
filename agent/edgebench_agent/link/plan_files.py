"""Asks the controller for the files that this device lacks.

A `wanted` frame lists hashes, each with the byte to start from. The controller answers with those bytes and no more.
"""

from __future__ import annotations

import json
from typing import Iterator, Mapping, Sequence

from edgebench_agent.base.hashing import BLOCK_BYTES
from edgebench_agent.link.frames import heartbeat, receive_bytes, send
from edgebench_agent.plan.model import Attachment
from edgebench_agent.run.detach import start_detached
from edgebench_agent.run.file_cache import LARGE_BYTES, FileCache, WrongContent
from edgebench_agent.run.job import Job
from edgebench_agent.run.plan_files import gathered_files
from edgebench_agent.run.sources import SourceChanged


def start_with_files(job: Job, secrets: Mapping[str, str]) -> None:
    with heartbeat(), gathered_files(job.plan, None if job.is_local else _fetch) as files:
        start_detached(job, False, secrets, files.place)


def _fetch(cache: FileCache, missing: Sequence[Attachment]) -> None:
    large = [file for file in missing if file.size >= LARGE_BYTES]
    # All in one request, which spares each a round trip.
    if small := [file for file in missing if file.size < LARGE_BYTES]:
        _ask([(file, 0) for file in small], cache.bytes_to_come(missing))
    for file in small:
        try:
            with cache.arrival(file) as arrival:
                assert arrival
                arrival.complete(_blocks(file.size))
        except WrongContent:
            raise SourceChanged(file) from None
    for position, file in enumerate(large):
        while not _fetch_large(cache, file, cache.bytes_to_come(large[position + 1 :])):
            pass


def _fetch_large(cache: FileCache, file: Attachment, later_bytes: int) -> bool:
    """False if it was resumed and came out wrong, as after a power cut. It then starts anew."""
    with cache.arrival(file) as arrival:
        if arrival is None:
            return True
        offset = min(arrival.offset, file.size)
        _ask([(file, offset)], file.size - offset + later_bytes)
        try:
            arrival.complete(_blocks(file.size - offset))
        except WrongContent:
            if not offset:
                raise SourceChanged(file) from None
            return False
    return True


def _ask(wanted: Sequence[tuple[Attachment, int]], bytes_to_come: int) -> None:
    files = [(file.sha256, offset) for file, offset in wanted]
    send("wanted", json.dumps({"files": files, "bytes_to_come": bytes_to_come}))


def _blocks(size: int) -> Iterator[bytes]:
    while size:
        block = receive_bytes(min(size, BLOCK_BYTES))
        size -= len(block)
        yield block
