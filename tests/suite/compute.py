# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""UCX, Open MPI and DPDK, which write firmware commands themselves."""

from collections import defaultdict

from . import boots
from .bonds import FEW_KEYS, TWO
from .boots import guest
from .outcome import Group, check

DRIVERS = ("mlx5_rdma", "mlx5_ib")
SHARED_UID = 0xFFFF
PROGRAMS = [
    "verbs messages srq_and_its_events xrc_stays_within_its_domain datagrams_and_multicast"
    " window_of_type_2 resize_keeps_completions hashing_chooses_the_queue segmentation"
    " multicast_reaches_every_subscriber dc_moves_data"
    " device_memory_is_reached_by_key",
    "devx devx_addresses_lie_in_umems devx_reaches_verbs_objects devx_queries_arrive_later",
    "ucx once",
]


def holders(lines, own_contexts):
    """Return whose uids each command carried while a program had the device open."""
    found, open_contexts = defaultdict(set), 0
    for _, uid, name in (line.split() for line in lines if line.startswith("uid ")):
        open_contexts += (name == "CREATE_UCTX") - (name == "DESTROY_UCTX")
        if open_contexts > own_contexts:
            found[name].add({0: "the kernel", SHARED_UID: "everyone"}.get(int(uid), "a process"))
    return found


def run_programs(driver):
    # mlx5_ib keeps a context of its own from its load on.
    found, own_contexts = {}, int(driver == "mlx5_ib")

    def keep(result):
        with (result.logs / "trace.log").open() as lines:
            found.update(holders(lines, own_contexts))

    yield from boots.boot(PROGRAMS, keep, driver=driver, trace=True, cpus=2, **FEW_KEYS)
    return found


def same_uids():
    ours = yield from run_programs("mlx5_rdma")
    stock = yield from run_programs("mlx5_ib")
    both = ours.keys() & stock.keys()
    differences = [f"{n}: {ours[n]} here, {stock[n]} there" for n in both if ours[n] != stock[n]]
    print(f"     both drivers send {len(both)} kinds of command")
    yield check("the uids are equal", not differences, "\n".join(differences))
    of_processes = sum("a process" in ours[name] for name in both)
    yield check("dozens are a process's", of_processes >= 36, f"{of_processes} are")


UCX = ["ucx protocols", "ucx mpi"]
OTHERS = ["user-tools dc", "dpdk"]

QUICK = [guest("ours/devx", ["dumps", "devx", "devx unload", "ucx once"], cpus=2, seed=23)]
LONG = [
    *(
        guest(f"long/compute-{k}-{d}", steps, 5, kernel=k, driver=d, **TWO)
        for k, steps in (("6.12", UCX + OTHERS), ("7.3", UCX + OTHERS), ("6.1", UCX))
        for d in DRIVERS
    ),
    *(guest(f"long/transports-{d}", ["ucx transports"], 2, driver=d, cpus=2) for d in DRIVERS),
    # The first forks, so under lockdep it cannot share a boot with a removal; see trouble.py.
    guest("long/devx-debug", ["devx 20000"], 5, kernel="debug", cpus=2, timeout=1500),
    guest("long/ucx-ends", ["ucx-ends"], 8, kernel="debug", cpus=2, timeout=1800),
    Group("long/uids", same_uids, 3),
]
