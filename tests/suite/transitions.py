# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The same random moves and rates through both drivers give the same firmware commands."""

import re
from itertools import zip_longest

from . import boots
from .outcome import Group, check

# These depend on which objects the driver made for itself.
OWN_NUMBERS = re.compile(r",(counter_set_id|udp_sport)=\d+")


def commands(lines):
    """Return the commands from the first rate to the last, with queues named by first use."""
    entries = [line.split() for line in lines if line.startswith(("move", "rate"))]
    rates = [index for index, entry in enumerate(entries) if entry[0] == "rate"]
    if not rates:
        return []
    queues = {}
    return [
        f"queue {queues.setdefault(number, len(queues))} {OWN_NUMBERS.sub('', text)}"
        if what == "move"
        else f"entry {number} {text}"
        for what, number, text in entries[rates[0] : rates[-1] + 1]
    ]


def run_sequences(driver):
    sent = []

    def keep(result):
        with (result.logs / "trace.log").open() as lines:
            sent.extend(commands(lines))

    steps = ["verbs random_rate_sequences"]
    yield from boots.boot(steps, keep, ["SEED=1"], kernel="7.3", driver=driver, trace=True)
    return sent


def both_drivers():
    ours = yield from run_sequences("mlx5_rdma")
    stock = yield from run_sequences("mlx5_ib")
    differences = [
        f"command {index}:\n  ours  {one}\n  stock {other}"
        for index, (one, other) in enumerate(zip_longest(ours, stock))
        if one != other
    ]
    yield check("the commands are equal", not differences, "\n".join(differences[:4]))
    yield check("there are thousands", len(ours) > 2000, f"there are {len(ours)}")


LONG = [Group("long/transitions", both_drivers, 1.5)]
