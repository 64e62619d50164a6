# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Bonded cards, keeping a card, virtual functions and congestion settings."""

from .boots import STOCK, guest

AFFINITY, HASHING = "roce", "roce-hashing"
LACP, BACKUP, XOR = "802.3ad", "active-backup", "balance-xor"
# This spares mlx5_ib thousands of keys at each change of the bond.
FEW_KEYS = {"append": ["mlx5_core.prof_sel=1"]}
TWO = {"cards": 2, "cpus": 2, **FEW_KEYS}
STEPS = {LACP: ["bond-failover", "bond-spread"], BACKUP: ["bond-failover"]}
# Each kernel has both selection modes, and each mode meets both kinds of bond.
PAIRINGS = {
    "6.1": ((LACP, AFFINITY), (BACKUP, HASHING)),
    "6.12": ((LACP, HASHING), (BACKUP, AFFINITY)),
    "7.3": ((LACP, AFFINITY), (BACKUP, HASHING)),
}


def with_each_peer(mode):
    steps = STEPS[mode]
    return [*steps, "mixed " + " ".join(steps), *(["bond-port"] if mode == BACKUP else [])]


QUICK = [
    guest("ours/bond", ["bond-failover", "verbs qps_use_both_ports"], bond=XOR, seed=21, **TWO),
]
LONG = [
    *(
        guest(
            f"long/bond-{k}-{mode}", with_each_peer(mode), 5, kernel=k, profile=p, bond=mode, **TWO
        )
        for k, pairings in PAIRINGS.items()
        for mode, p in pairings
    ),
    *(
        guest(f"long/bond-stock-{p}", STEPS[LACP], 1, profile=p, bond=LACP, **TWO, **STOCK)
        for p in (AFFINITY, HASHING)
    ),
    *(
        guest(
            f"long/bond-life-{k}",
            ["bond-life 1 behind", "bond-switching", "other-wirings"],
            2,
            kernel=k,
            profile=p,
            bond=XOR,
            cpus=2,
            **FEW_KEYS,
        )
        for k, p in (("6.1", HASHING), ("6.12", AFFINITY), ("7.3", HASHING))
    ),
    guest(
        "long/bond-life-debug",
        ["bond-life 10 behind"],
        20,
        kernel="debug",
        bond=BACKUP,
        cpus=2,
        timeout=5400,
        **FEW_KEYS,
    ),
    *(
        guest(f"long/settings-{k}", ["congestion", "keeping"], 1, kernel=k, **FEW_KEYS)
        for k in ("6.1", "6.12", "7.3", "debug")
    ),
    *(
        guest(
            f"long/parent-{k}", ["virtual-functions"], 1, kernel=k, profile="ib-parent", **FEW_KEYS
        )
        for k in PAIRINGS
    ),
    *(
        guest(
            f"long/vf-{d}",
            ["verbs qps_use_both_ports", "nvmeof 1"],
            0.7,
            profile="roce-vf",
            driver=d,
            **TWO,
        )
        for d in ("mlx5_rdma", "mlx5_ib")
    ),
]
