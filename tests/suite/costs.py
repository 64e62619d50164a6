# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark's figures keep their targets, and stay as good as the manual says."""

from functools import partial

from rig.bench import figures, guest, manual

from .outcome import Group, check

TOLERANCE = 1.05
MAX_GROWTH = 1.2


def shown(rows):
    return "\n".join(figures.table(rows))


def within_limits(kernel, parts):
    run = guest.measure(kernel, parts)
    for measure in dict.fromkeys(row.measure for row in run.rows):
        dear = [row for row in run.rows if row.measure == measure and row.ratio > row.limit]
        yield check(f"{measure} within limits", not dear, shown(dear))
    if kernel == "6.1":
        keys = [row for row in run.rows if row.measure == "mkeys"]
        yield check("a tenth of mlx5_ib's keys", keys[0].ratio <= 0.1, shown(keys))
        return
    yield check("links share no line", not run.shared_writes, "\n".join(run.shared_writes))
    recorded = manual.recorded(kernel)
    counted = [row for row in run.rows if row.measure in manual.RATIOS]
    worse = [row for row in counted if row.ratio > recorded.get(row.work, 0) * TOLERANCE]
    yield check("no ratio is 5% worse than documented", counted and not worse, shown(worse))


def scales():
    for work, (few, many) in guest.growth("6.12").items():
        yield check(work, many < few * MAX_GROWTH, f"{few} instructions grew to {many}")


QUICK = [Group("bench/6.12", partial(within_limits, "6.12", guest.DATA_PATH))]
LONG = [
    Group("long/bench-6.1", partial(within_limits, "6.1", ["objects"]), 2),
    *(
        Group(f"long/bench-{k}", partial(within_limits, k, guest.EVERYTHING), 5)
        for k in manual.KERNELS
    ),
    Group("long/scale", scales, 3),
]
