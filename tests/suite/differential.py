# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The same random chains through both drivers give the same WQEs and completions."""

from collections import Counter
from functools import partial

from . import boots, trace
from .outcome import Group, check

SMALL, FENCE, BOTH = 1, 2, 4
WITH_SMALL = {0: SMALL, FENCE: BOTH}
ATOMIC_RIGHT = 1 << 21
FREE = 0x40
REMOTE_RIGHTS = 0x30
GUARD = 0xC0
OPCODES = {0x0A, 0x0B, trace.SEND_INVAL, trace.LSO, trace.SET_PSV, trace.UMR, *trace.RDMA_OPCODES}
FORMS = {"pages", "ranges", "list pointer", "bsf"}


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
    "size of a list of ranges": (
        "list size",
        lambda ours, stock, _: (
            ours["rights"] & 3 == trace.KEY_RANGES and ours["list size"] < stock["list size"]
        ),
    ),
    "PD of a signature key": ("pd", lambda ours, _, __: "bsf" in ours and not any(ours["pd"])),
    "rights of an inner key": (
        "rights",
        lambda ours, stock, _: (
            ours["extra"] == "unnamed" and ours["rights"] == stock["rights"] & ~REMOTE_RIGHTS
        ),
    ),
    "guards of different seeds": (
        "copied",
        lambda ours, stock, _: ours["copied"] == stock["copied"] & ~GUARD,
    ),
    "atomics": (
        "opcode",
        lambda ours, stock, _: (
            ours["opcode"][0] in trace.ATOMICS and stock["opcode"][0] == trace.READ
        ),
    ),
    # The card leaves it undefined. The digests compare the length that the drivers report.
    "length in an atomic's entry": ("length", lambda ours, *_: ours["opcode"][0] in trace.ATOMICS),
}


def run_chains(driver, kernel, seed):
    """Yield the boot's outcomes, and return its digests and streams."""
    seen = []

    def keep(result):
        names = trace.Names(result.output())
        with (result.logs / "trace.log").open() as lines:
            seen.extend([names.digests, trace.decode(names, lines)])

    yield from boots.boot([f"chains {seed}"], keep, kernel=kernel, driver=driver, trace=True)
    return seen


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
    our_digests, ours = yield from run_chains("mlx5_rdma", kernel, seed)
    stock_digests, stock = yield from run_chains("mlx5_ib", kernel, seed)
    yield check("completions and data", our_digests and our_digests == stock_digests, f"{seed=}")

    used = Counter()
    for stream in sorted(ours.keys() | stock.keys()):
        unexplained = dict(compare(ours[stream], stock[stream], used))
        yield check(" ".join(stream), not unexplained, "\n".join(unexplained.values()))
    wqes = [wqe for (_, kind), entries in ours.items() if kind == "WQEs" for wqe in entries]
    idle = OPCODES - {wqe["opcode"][0] for wqe in wqes} | FORMS - set().union(*wqes)
    yield check("every kind of WQE occurs", not idle, f"never seen: {idle}")
    stale = DIFFERENCES.keys() - used.keys()
    yield check("every listed difference occurs", not stale, f"never seen: {stale}")


QUICK = [Group("differential/6.12", partial(both_drivers, "6.12", 1))]
LONG = [
    Group(f"long/differential-{kernel}", partial(both_drivers, kernel, seed), 1.5)
    for seed, kernel in enumerate(("6.1", "7.3"), 2)
]
