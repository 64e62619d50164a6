#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: acknowledged.py LOG DISK TAG

Every write in fio's latency log is on the disk, and none took longer than NVMe's time-out.
"""

import os
import struct
import sys
from pathlib import Path

TIMEOUT_NS = 30 * 10**9

log, disk, tag = sys.argv[1:]
writes = [[int(word, 0) for word in line.split(",")] for line in Path(log).read_text().splitlines()]
blocks = {(at, size) for _, _, _, size, at, *_ in writes}
longest = max(write[1] for write in writes)
with open(disk, "rb") as image:
    # The target writes past the page cache.
    os.posix_fadvise(image.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for at, size in sorted(blocks):
        image.seek(at)
        pattern = struct.pack(">I", int(tag)) + struct.pack("<Q", at)
        found = image.read(size)
        if found != (pattern * (size // len(pattern) + 1))[:size]:
            sys.exit(f"the acknowledged block at {at} starts with {found[:12].hex()}")
if longest > TIMEOUT_NS:
    sys.exit(f"a write took {longest / 1e9:.0f} s")
print(f"{len(writes)} acknowledged writes are on the disk; the slowest took {longest / 1e9:.1f} s")
