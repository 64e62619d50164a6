# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""mlx5-rdma's switches: on a mock kernel, and in guests."""

import re
import sys
import tempfile
from functools import partial

from rig import root
from rig.cache import CHECKOUT

from .boots import guest
from .outcome import Group, capture, check, reported

# This spares mlx5_ib thousands of keys at each switch.
FEW_KEYS = {"append": ["mlx5_core.prof_sel=1"]}


def on_mock(name):
    status, output = capture(
        [*root.unshare(), sys.executable, CHECKOUT / "tests/command/run", name]
    )
    yield from reported(output)
    yield check("status", status == 0, output[-2000:])


def version():
    number = re.search(r'PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text())[1]
    with tempfile.TemporaryDirectory() as top:
        capture([CHECKOUT / "packaging/install", top])
        for name, folder in (("checkout", CHECKOUT / "scripts"), ("installed", f"{top}/usr/bin")):
            said = capture([sys.executable, f"{folder}/mlx5-rdma", "--version"])
            yield check(name, said == (0, f"mlx5-rdma {number}\n"), str(said))


QUICK = [Group("command/cases", partial(on_mock, "cases"))]
LONG = [
    *(Group(f"long/command-{n}", partial(on_mock, n), 0.7) for n in ("scale", "kills", "signals")),
    Group("long/command-version", version, 0.1),
    *(
        guest(
            f"long/carrying-{k}",
            ["naming", "skipping", "carrying"],
            4,
            kernel=k,
            cards=2,
            **FEW_KEYS,
        )
        for k in ("6.12", "7.3")
    ),
    *(
        guest(f"long/ipoib-kept-{k}", ["ipoib-kept"], 4, kernel=k, profile=p, **FEW_KEYS)
        for k, p in (("6.12", "ib-basic"), ("7.3", "ib"))
    ),
]
