# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The same random chains through both drivers give the same WQEs and completions."""

from collections import Counter
from functools import partial

from rig import machine

from . import guests, trace
from .outcome import Group, check

SMALL, FENCE, BOTH = 1, 2, 4
WITH_SMALL = {0: SMALL, FENCE: BOTH}
ATOMIC_RIGHT = 1 << 21
FREE = 0x40


def is_invalidation(wqe):
    return wqe.get("status") == FREE


# A field, and when ours may differ in it. Documentation/verbs.md gives the reason for each.
DIFFERENCES = {
    "fence after an invalidation": (
        "fence",
        lambda ours, stock, before: (
            is_invalidation(before) and ours["fence"] == WITH_SMALL.get(stock["fence"])
        ),
    ),
    "fence flag on a registration": (
        "fence",
        lambda ours, stock, _: ours.get("status") == 0 and ours["fence"] == BOTH,
    ),
    "atomic right": ("mask", lambda ours, stock, _: ours["mask"] == stock["mask"] | ATOMIC_RIGHT),
    "empty inline data": (
        "data",
        lambda ours, stock, _: (ours["data"], stock["data"]) == ([], b""),
    ),
    "padding": ("padding", lambda ours, stock, _: not any(ours["padding"])),
}


def run_chains(driver, kernel, seed):
    options = machine.Options(
        command=["/src/tests/guest/steps", f"chains {seed}", "teardown"],
        modules=[guests.CONSUMER],
        kernel=kernel,
        driver=driver,
        trace=True,
    )
    result = machine.run(options)
    problems = "\n".join([*result.problems, result.output()[-1000:], f"logs in {result.logs}"])
    outcome = check(f"chains on {driver}", result.status == 0 and not result.problems, problems)
    names = trace.Names(result.output())
    with (result.logs / "trace.log").open() as lines:
        streams = trace.decode(names, lines)
    if outcome.verdict == "ok":
        result.discard()
    return outcome, names.digests, streams


def compare(ours, stock, used):
    """Yield each difference that the list does not explain."""
    for index, (one, other) in enumerate(zip(ours, stock, strict=False)):
        before = ours[index - 1] if index else {}
        for field in sorted(one.keys() | other.keys()):
            if one.get(field) == other.get(field):
                continue
            reasons = [
                name
                for name, (where, applies) in DIFFERENCES.items()
                if where == field and field in one and applies(one, other, before)
            ]
            used.update(reasons[:1])
            if not reasons:
                yield field, f"entry {index}, {field}:\n  ours  {one}\n  stock {other}"
    if len(ours) != len(stock):
        yield "count", f"{len(ours)} entries, and {len(stock)} on mlx5_ib"


def both_drivers(kernel, seed):
    ours_ran, our_digests, ours = run_chains("mlx5_rdma", kernel, seed)
    stock_ran, stock_digests, stock = run_chains("mlx5_ib", kernel, seed)
    yield from (ours_ran, stock_ran)
    yield check("completions and data", our_digests and our_digests == stock_digests, f"{seed=}")

    used = Counter()
    for stream in sorted(ours.keys() | stock.keys()):
        unexplained = dict(compare(ours[stream], stock[stream], used))
        yield check(" ".join(stream), not unexplained, "\n".join(unexplained.values()))
    stale = DIFFERENCES.keys() - used.keys()
    yield check("every listed difference occurs", not stale, f"never seen: {stale}")


QUICK = [Group("differential/6.12", partial(both_drivers, "6.12", 1))]
LONG = [
    Group(f"long/differential-{kernel}", partial(both_drivers, kernel, seed))
    for seed, kernel in enumerate(("6.1", "7.3"), 2)
]
