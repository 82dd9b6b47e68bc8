"""Synthetic entries of /proc."""

import os

PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


def process_files(pid, command, mebibytes=1, ticks=0, started=5, name=None):
    words = command.split(" ")
    fields = ["S", *[0] * 10, ticks, 0, *[0] * 6, started, 0, mebibytes * 2**20 // PAGE_BYTES, *[0] * 28]
    stat = f"{pid} ({name or os.path.basename(words[0])[:15]}) {' '.join(map(str, fields))}"
    return {f"proc/{pid}/stat": stat, f"proc/{pid}/cmdline": "\0".join(words) + "\0" * 300}


def nvmap_clients(*clients):
    rows = [f"{'user':<18} {name:>18} {pid:>8} {kibibytes:>10}K" for name, pid, kibibytes in clients]
    total = f"{'total':<18} {'':>18} {'':>8} {sum(one[2] for one in clients):>10}K"
    heading = f"{'CLIENT':<18} {'PROCESS':>18} {'PID':>8} {'SIZE':>11}"
    return {"sys/kernel/debug/nvmap/iovmm/clients": "\n".join([heading, *rows, total])}
