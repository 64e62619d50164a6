# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The model's self-test, and the boots that run the guest's tests."""

from rig import build, kernels, machine, root

from . import altered
from .boots import STOCK, boot, guest
from .outcome import Group, capture, check, reported


def model_selftest():
    program = build.model("selftest/selftest")
    status, output = capture(root.command(["/work/selftest"], {"/work": program.parent}))
    yield from reported(output)
    yield check("status", status == 0, output[-2000:])


def debug_builds():
    """Building a kernel takes both cores, so it comes before the guests."""
    kernels.get("kunit")
    yield check("the driver builds", build.modules_of(build.driver(kernels.get("debug"))))


def reboots_quietly():
    options = machine.Options(command=["busybox", "reboot", "-f"], cpus=2, append=["loglevel=7"])
    result = machine.run(options)
    console = (result.logs / "console.log").read_text()
    yield check("the card is closed", result.report.get("teardowns"), console[-2000:])
    yield check("and not called dead", "the card is dead" not in console, console[-2000:])
    result.discard()


def wide_cqes():
    """No x86 CPU has the 128-byte cache lines that make the driver choose such entries."""
    tree = altered.tree("verbs/cq.c", "cache_line_size()", "128")
    return boot(["nvmeof 1", "consumer"], tree=tree)


LOADING = ["binding", "unload-busy", "readme"]
TRANSPORTS = ["messages", "datagrams_and_multicast", "xrc_stays_within_its_domain"]
ACROSS = " ".join([*TRANSPORTS, "rdma", "window_of_type_2", "capture", "segmentation"])
USER = ["verbs", "open-contexts"]
KERNEL_PAGING = "consumer paged_requests paged_receives paged_shared_receives"
UNPAGED = "consumer rc_opcodes register_and_use gaps long_stream protection_modes"
MEMORY_SCHEME = " ".join(
    [
        *("rdma_on_implicit_region", "window_on_paged_region", "bad_address_fails_one_qp"),
        *("paging_races", "fault_outlives_its_slot", "paged_constants_are_only_read"),
    ]
)
SCHEMES = ("roce", "roce-memory-faults")
DEATHS = ["deaths 1", "deaths 1 before_removal"]
TROUBLE = [*DEATHS, "sweep refusals kernel-commands user-threads", "chaos 0 1 0 1"]
INFINIBAND = ["same-answers", "bad-mads", "fabric", "nvmeof 1", "counters", "subnet-changes"]
IPOIB = {"ib": "ipoib datagram", "ib-basic": "ipoib datagram connected"}
SHORT_OF_MEMORY = {"kernel": "debug", "append": ["mem=640M"], "cpus": 2, "timeout": 1800}
LARGE_TENANTS = ["verbs list_of_8_gib_stalls_no_other", "verbs scattered_pages_meet_the_limit"]
FLAKY_RACES = "verbs paging_races_with_flaky_umrs"
NETDEVS = ["port-events", "macsec", "namespaces"]
PLACEMENT = "consumer vectors_ring_their_own_pages queues_lie_on_their_vectors_node"
OPERATOR = ["diagnostics", "selftest", "switching"]
STORAGE = ["nvmeof-srq", "nvmeof-pi", "iser", "srp", "nfs"]

# A guest with one CPU takes half the time, so only those that race have two.
# An odd seed makes the card fetch WQEs early, and an even one late.
QUICK = [
    Group("model/selftest", model_selftest, is_heavy=True),
    Group("ours/debug-build", debug_builds, is_heavy=True),
    guest(
        "ours/debug",
        ["consumer", "late-listing", f"verbs rules_lead_only_to_raw_qps {MEMORY_SCHEME}"],
        environment=["ROUNDS=6"],
        kernel="debug",
        profile=SCHEMES[1],
        cpus=2,
        seed=7,
    ),
    guest(
        "ours/user", ["unprivileged", *USER, "user-tools pingpong", "malformed"], cpus=2, seed=11
    ),
    guest("ours/trouble", TROUBLE, cpus=2, seed=15),
    guest("ours/tenants", ["tenants", "held-fault", "resets at_unbind set_aside"], cpus=2, seed=19),
    guest("ours/6.12", ["refusal-log", "rate-log", "nvmeof 1", *NETDEVS[1:], *LOADING], seed=5),
    guest("ours/storage", ["reconnect", *STORAGE[:2], "nfs", "rds atomics"], seed=9),
    guest(
        "ours/operator",
        ["port-events", "verbs rings_in_other_buffers_are_refused", *OPERATOR],
        kernel="7.3",
        seed=18,
    ),
    guest("ours/ib", ["bad-mads", "fabric"], kernel="7.3", profile="ib", seed=16),
    guest("ours/ib-basic", [IPOIB["ib-basic"], "counters"], profile="ib-basic", seed=17),
    guest("ours/two-cards", [f"mixed 'verbs {ACROSS}'"], cards=2, seed=13),
    guest(
        "ours/6.1",
        ["consumer", "verbs rdma_on_implicit_region", "blueflame no"],
        kernel="6.1",
        seed=4,
    ),
    guest(
        "ours/7.3", ["consumer", f"verbs {ACROSS}"], kernel="7.3", profile="roce-minimal", seed=6
    ),
    guest("stock/6.12", ["nvmeof 1", "consumer", "verbs messages rdma"], seed=2, **STOCK),
]

# These draw their seeds at random. Each is on a kernel and a card that the quick run leaves out.
PAIRINGS = {
    "mlx5_rdma": (("6.1", "roce-minimal"), ("7.3", "roce")),
    "mlx5_ib": (("6.1", "roce"), ("7.3", "roce"), ("6.12", "roce-minimal")),
}
LONG = [
    *(
        guest(
            f"long/{d}-{k}-{p}", ["nvmeof 16", "consumer"], 1, driver=d, kernel=k, profile=p, cpus=2
        )
        for d, pairings in PAIRINGS.items()
        for k, p in pairings
    ),
    guest("long/storage-6.1", [*STORAGE, "rds"], 1.5, kernel="6.1", cpus=2),
    # This kernel's rds_rdma leaks its receives when it is unloaded, on mlx5_ib too.
    guest("long/storage-7.3", STORAGE, 1.5, kernel="7.3", cpus=2),
    guest("long/storage-stock", [*STORAGE, "rds"], 1.5, **STOCK),
    *(
        guest(
            f"long/user-{k}",
            [*USER, "user-tools", "malformed 20000", *LOADING],
            5,
            kernel=k,
            cpus=2,
        )
        for k in ("6.1", "7.3")
    ),
    guest("long/user-minimal", ["verbs"], 1, kernel="7.3", profile="roce-minimal"),
    guest("long/user-stock-6.12", ["verbs", "user-tools", KERNEL_PAGING], 3, cpus=2, **STOCK),
    guest("long/user-stock-7.3", ["verbs"], 1.5, kernel="7.3", cpus=2, **STOCK),
    *(
        guest(f"long/{p}-{k}", [IPOIB[p], *INFINIBAND, "srp"], 3, kernel=k, profile=p, cpus=2)
        for k, p in (("6.1", "ib"), ("6.12", "ib"), ("7.3", "ib-basic"))
    ),
    *(
        guest(f"long/{p}-stock", [IPOIB[p], *INFINIBAND[1:], "srp"], 2, profile=p, cpus=2, **STOCK)
        for p in IPOIB
    ),
    guest(
        "long/ib-guest", ["same-answers", "consumer", "verbs messages rdma"], 1, profile="ib-guest"
    ),
    guest("long/counters", ["same-answers", "counters", "verbs many_qps_share_rates"], 1, cpus=2),
    Group("long/wide-cqes", wide_cqes, 1),
    # In this scheme mlx5_ib fails some valid WRITEs that race an invalidation.
    guest("long/stock-paging-memory", ["paging 0", KERNEL_PAGING], 1, profile=SCHEMES[1], **STOCK),
    *(
        guest(
            f"long/paging-{k}-{p}",
            [f"paging {rounds}", KERNEL_PAGING],
            3,
            kernel=k,
            profile=p,
            cpus=2,
            iommu=k != "debug",
        )
        for k, p, rounds in (
            ("6.1", SCHEMES[0], 1000),
            ("7.3", SCHEMES[1], 1000),
            ("debug", SCHEMES[0], 100),
        )
    ),
    guest("long/tenants-stock", [LARGE_TENANTS[0], "tenants"], 1.5, cpus=2, **STOCK),
    guest("long/tenants-6.1", ["tenants", "held-fault"], 1.5, kernel="6.1", cpus=2),
    guest(
        "long/tenants-debug",
        ["tenants", "held-fault"],
        3,
        kernel="debug",
        profile=SCHEMES[1],
        cpus=2,
    ),
    guest("long/tenants-7.3", [*LARGE_TENANTS, "tenants"], 2, kernel="7.3", cpus=2),
    *(
        guest(f"long/flaky-{p}", [FLAKY_RACES], 3, kernel="debug", profile=p, cpus=2)
        for p in SCHEMES
    ),
    guest("long/two-cards", ["mixed 'user-tools pingpong rdmacm ethernet'"], 3, cards=2, cpus=2),
    guest("long/leaks", ["malformed 2000"], 4, kernel="debug", append=["kmemleak=on"]),
    guest("long/smb", ["nvmeof 1", "smb"], 3, kernel="debug", cpus=2),
    *(
        guest(f"long/netdevs-{k}", [*NETDEVS, "late-listing"], 0.7, kernel=k)
        for k in ("6.1", "7.3")
    ),
    *(guest(f"long/unusual-{p}", ["unusual-cards"], 0.8, profile=p) for p in ("roce", "ib")),
    guest("long/reconnect", ["reconnect after_a_minute bounded without_pi"], 5, kernel="7.3"),
    guest("long/placement", [PLACEMENT], 0.7, cpus=2, append=["numa=fake=2"]),
    guest("long/causes", ["causes silent_peer memlock"], 1.5, cards=2),
    guest("long/card-limit", ["causes card_limit"], 0.7),
    guest("long/blueflame", ["blueflame yes"], 0.7, kernel="6.1", append=["clearcpuid=hypervisor"]),
    guest("long/largest-cq", ["verbs advertised_cq_can_be_made"], 0.5),
    Group("long/reboot", reboots_quietly, 0.3),
    guest("long/bench-host", ["bench-host"], 1),
    guest("long/smb-stock", ["smb"], 2, kernel="debug", cpus=2, **STOCK),
    # The kernel's NVMe-oF and NFS lose data through bounce buffers, on mlx5_ib too.
    guest("long/bounce-buffers", ["no-paging", UNPAGED], 0.5, append=["swiotlb=force"]),
    *(
        guest(f"long/reclaim-{p}", ["verbs paging_under_reclaim"], 5, profile=p, **SHORT_OF_MEMORY)
        for p in SCHEMES
    ),
]
