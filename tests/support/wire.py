"""A ProxyCommand that a test can cut or stall. It writes its pid to a file, and may break once after some bytes.

The size of each piece that it passes to the host is appended to a second file. With `stall` after the bytes, it
does not break, but makes a third file and waits until that is removed.
"""

import os
import select
import socket
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    host, port, pid_file, *limit = sys.argv[1:]
    left = int(limit[0]) if limit and not Path(pid_file).exists() else 2**60
    Path(pid_file).write_text(str(os.getpid()))
    link = socket.create_connection((host, int(port)))
    sent = os.open(f"{pid_file}.sent", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    while left > 0:
        source = select.select([0, link.fileno()], [], [])[0][0]
        if not (data := os.read(source, 65536)):
            break
        if source == 0:
            left -= len(data)
            os.write(sent, b"%d\n" % len(data))
            link.sendall(data)
            if left <= 0 and "stall" in limit:
                left, stalled = 2**60, Path(f"{pid_file}.stalled")
                stalled.touch()
                while stalled.exists():
                    time.sleep(0.02)
        else:
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
