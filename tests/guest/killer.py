# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs mlx5-rdma again and again, and kills it after each change that it has not made before."""

import os
import re
import signal
import sys
from pathlib import Path

from mlx5_rdma import cli, host

SEEN = Path(f"/tmp/steps.{os.getpid()}")
CHANGE = re.compile(r" (set|add|replace) |printf|^(rmmod|modprobe) [^-]|^/sys")


def deadly(action):
    def step(*arguments):
        result, text = action(*arguments), " ".join(map(str, arguments))
        if CHANGE.search(text) and text not in SEEN.read_text().splitlines():
            with SEEN.open("a") as file:
                print(text, file=file)
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return step


SEEN.touch()
host.run, host.write = deadly(host.run), deadly(host.write)
status = -signal.SIGKILL
while status == -signal.SIGKILL:
    if not os.fork():
        sys.exit(cli.main())
    status = os.waitstatus_to_exitcode(os.wait()[1])
print(f"killed after each of these:\n{SEEN.read_text()}")
sys.exit(status or ("/unbind" not in SEEN.read_text() and "no card was moved"))
