"""A ProxyCommand that a test can cut or stall. It writes its pid to a file, and may break once after some bytes."""

import os
import select
import socket
import sys
from pathlib import Path

if __name__ == "__main__":
    host, port, pid_file, *limit = sys.argv[1:]
    left = int(limit[0]) if limit and not Path(pid_file).exists() else 2**60
    Path(pid_file).write_text(str(os.getpid()))
    link = socket.create_connection((host, int(port)))
    while left > 0:
        source = select.select([0, link.fileno()], [], [])[0][0]
        if not (data := os.read(source, 65536)):
            break
        if source == 0:
            left -= len(data)
            link.sendall(data)
        else:
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
