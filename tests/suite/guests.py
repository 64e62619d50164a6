# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The model's self-test, and the boots that run the guest's tests."""

from functools import partial

from rig import build, kernels, machine, root
from rig.cache import CHECKOUT

from . import altered
from .outcome import Group, capture, check, reported

CONSUMER = CHECKOUT / "tests/consumer"
# The steps that load a module.
MODULES = {
    **dict.fromkeys(("consumer", "rds", "bench-host", "deaths", "sweep"), CONSUMER),
    **dict.fromkeys(("fabric", "diagnostics"), CONSUMER),
    "kunit": CHECKOUT / "tests/kunit",
}
# The steps that break rules on purpose, and how those rules' names begin.
PROVOKED = {
    "consumer": ("key", "message", "delivery", "cq-overrun", "protection"),
    "verbs": ("key-access", "message", "fault-failed"),
    "paging": ("key-access", "fault-failed"),
    "nvmeof-pi": ("protection",),
    "sweep": ("key", "delivery", "uar-in-use"),
    "open-contexts": ("key-access", "delivery", "fault-failed"),
    "soak": ("key-access", "fault-failed"),
    "diagnostics": ("key",),
    "selftest": ("key",),
    "chaos": ("key", "delivery"),
    "counters": ("key", "delivery"),
}
# The steps that run tests/user.
USER_TESTS = {"verbs", "malformed", "open-contexts", "rate-log", "paging", "sweep", "soak", "swaps"}


def model_selftest():
    program = build.model("selftest/selftest")
    status, output = capture(root.command(["/work/selftest"], {"/work": program.parent}))
    yield from reported(output)
    yield check("status", status == 0, output[-2000:])


def boot(steps, keep=None, **options):
    """Run steps, then stop the card, and demand a clean end. `keep` is given the logs' folder."""
    words = [word for step in steps for word in step.replace("'", " ").split()]
    names = [word for word in words if (CHECKOUT / "tests/guest" / word).is_file()]
    assert "readme" not in names[:-1], "readme leaves the card with mlx5_ib"
    if USER_TESTS & set(names):
        build.user_tests()
    options = machine.Options(
        command=["/src/tests/guest/steps", *steps, "teardown"],
        modules=sorted({MODULES[name] for name in names if name in MODULES}),
        **options,
    )
    result = machine.run(options)
    outcomes = list(reported(result.output()))
    report = result.report
    if keep:
        keep(result.logs)

    problems = list(result.problems)
    if not report.get("teardowns"):
        problems.append("the card was never torn down, so leaks went unchecked")
    allowed = tuple(f"broken.{rule}" for name in names for rule in PROVOKED.get(name, ()))
    if errors := [n for n in report if n.startswith("broken.") and not n.startswith(allowed)]:
        problems.append(f"the model saw {', '.join(errors)}")
    faults, resumes = report.get("page_faults"), report.get("fault_resumes")
    if (
        options.driver == "mlx5_rdma"
        and options.cards == 1
        and "vanish" not in words
        and faults != resumes
    ):
        problems.append(f"{faults} page faults had {resumes} answers")
    excused = [o.name for o in outcomes if o.verdict == "skip" and "mlx5_ib" in o.detail]
    if excused and options.driver == "mlx5_rdma" and "mixed" not in names:
        problems.append(f"our driver was taken for mlx5_ib in {', '.join(excused)}")
    if "nvmeof" in names:
        idle = [op for op in ("READ", "WRITE", "SEND_INVAL", "UMR") if not report.get(f"wqe.{op}")]
        outcomes.append(check("nvmeof used the card", not idle, f"no WQE was a {idle}"))
    if "ipoib" in names:
        outcomes.append(check("ipoib used LSO", report.get("wqe.LSO"), "no WQE was an LSO"))
    outcomes.append(check("clean end", not problems, "\n".join(problems)))

    if any(outcome.verdict == "fail" for outcome in outcomes):
        outcomes.append(check("boot", False, f"seed {options.seed}; logs in {result.logs}"))
    else:
        result.discard()
    return outcomes


def guest(name, steps, **options):
    return Group(name, partial(boot, steps, **options))


def unprivileged():
    """Only QP1 and the driver's UMR queue may name physical addresses."""
    build.user_tests()
    result = machine.run(machine.Options(command=["/src/tests/guest/verbs", *TRANSPORTS]))
    count = result.report.get("privileged_qps")
    yield check("the cases pass", result.status == 0 and not result.problems, result.output())
    yield check("a process's QPs are unprivileged", count == 2, f"{count} QPs are privileged")
    result.discard()


def wide_cqes():
    """No x86 CPU has the 128-byte cache lines that make the driver choose such entries."""
    tree = altered.tree("verbs/cq.c", "cache_line_size()", "128")
    return boot(["nvmeof 1", "consumer"], tree=tree)


STOCK = {"driver": "mlx5_ib"}
KERNEL = ["refusal-log", "nvmeof", "consumer"]
LOADING = ["binding", "unload-busy", "readme"]
TRANSPORTS = ["messages", "datagrams_and_multicast", "xrc_stays_within_its_domain"]
ACROSS = " ".join([*TRANSPORTS, "rdma", "window_of_type_2", "capture", "segmentation"])
USER = ["verbs", "user-tools", "open-contexts", "malformed 20000"]
KERNEL_PAGING = "consumer paged_requests paged_receives paged_shared_receives"
SCHEMES = ("roce", "roce-memory-faults")
DEATHS = ["deaths 1", "deaths 1 before_removal"]
TROUBLE = [*DEATHS, "sweep refusals kernel-commands user-threads", "chaos 1 1 0 1"]
INFINIBAND = ["same-answers", "bad-mads", "fabric", "nvmeof 1", "counters", "subnet-changes"]
IPOIB = {"ib": "ipoib datagram", "ib-basic": "ipoib datagram connected"}
TWO_CARDS = {"cpus": 2, "timeout": 1800}
SHORT_OF_MEMORY = {"kernel": "debug", "append": ["mem=640M"], "cpus": 2, "timeout": 7200}
OPERATOR = ["diagnostics", "selftest", "switching"]
STORAGE = ["nvmeof-srq", "nvmeof-pi", "iser", "srp", "nfs"]

# An odd seed makes the card fetch WQEs early, and an even one late.
QUICK = [
    Group("model/selftest", model_selftest),
    guest(
        "ours/debug",
        ["kunit", "nvmeof 1", "consumer", "paging 18", "smb"],
        kernel="debug",
        profile="roce-memory-faults",
        cpus=2,
        seed=7,
    ),
    guest("stock/6.12", ["nvmeof", "consumer", "user-tools pingpong"], seed=2, **STOCK),
    guest("ours/6.1", [*KERNEL, "paging 18", "readme"], kernel="6.1", seed=4),
    guest("ours/6.12", [*KERNEL, "bench-host", *LOADING], cpus=2, seed=5),
    guest("ours/7.3", [*KERNEL, f"verbs {ACROSS}"], kernel="7.3", profile="roce-minimal", seed=6),
    guest("ours/storage", [*STORAGE, "rds atomics"], cpus=2, seed=9),
    guest("ours/user", [*USER, "rate-log"], cpus=2, seed=11),
    guest("ours/operator", OPERATOR, kernel="7.3", cpus=2, seed=18),
    guest("ours/trouble", TROUBLE, cpus=2, seed=15),
    guest(
        "ours/two-cards",
        [f"mixed 'verbs {ACROSS}' 'user-tools pingpong'"],
        cards=2,
        cpus=2,
        seed=13,
    ),
    Group("ours/unprivileged", unprivileged),
    guest("ours/ib", [IPOIB["ib"], *INFINIBAND[1:3]], kernel="7.3", profile="ib", cpus=2, seed=16),
    guest(
        "ours/ib-basic",
        [IPOIB["ib-basic"], *INFINIBAND[4:]],
        profile="ib-basic",
        cpus=2,
        seed=17,
    ),
]

# These draw their seeds at random.
LONG = [
    *(
        guest(f"long/{d}-{k}-{p}", ["nvmeof 16", "consumer"], driver=d, kernel=k, profile=p, cpus=2)
        for d in machine.DRIVERS
        for k in kernels.STOCK
        for p in ("roce", "roce-minimal")
    ),
    *(guest(f"long/storage-{k}", [*STORAGE, "rds"], kernel=k, cpus=2) for k in ("6.1", "7.3")),
    guest("long/storage-stock", [*STORAGE, "rds"], **STOCK),
    *(guest(f"long/user-{k}", [*USER, *LOADING], kernel=k, cpus=2) for k in ("6.1", "7.3")),
    guest("long/user-minimal", ["verbs", *LOADING], kernel="7.3", profile="roce-minimal"),
    *(
        guest(f"long/user-stock-{k}", ["verbs", "user-tools"], kernel=k, cpus=2, **STOCK)
        for k in kernels.STOCK
    ),
    *(
        guest(f"long/{p}-{k}", [IPOIB[p], *INFINIBAND, "srp"], kernel=k, profile=p, **TWO_CARDS)
        for k in kernels.STOCK
        for p in IPOIB
    ),
    *(
        guest(f"long/{p}-stock", [IPOIB[p], *INFINIBAND[1:], "srp"], profile=p, cpus=2, **STOCK)
        for p in IPOIB
    ),
    guest("long/ib-guest", ["same-answers", "consumer", "verbs messages rdma"], profile="ib-guest"),
    guest("long/counters", ["same-answers", "counters"], cpus=2),
    Group("long/wide-cqes", wide_cqes),
    guest("long/stock-paging", ["paging", KERNEL_PAGING], cpus=2, **STOCK),
    # In this scheme mlx5_ib fails some valid WRITEs that race an invalidation.
    guest("long/stock-paging-memory", ["paging 0", KERNEL_PAGING], profile=SCHEMES[1], **STOCK),
    *(
        guest(
            f"long/paging-{k}-{p}",
            [f"paging {rounds}", KERNEL_PAGING],
            kernel=k,
            profile=p,
            cpus=2,
            iommu=rounds > 500,
            timeout=3600,
        )
        for k, rounds in {"6.1": 5000, "6.12": 500, "7.3": 5000, "debug": 500}.items()
        for p in SCHEMES
        # Linux 6.1 never chooses the memory scheme.
        if k != "6.1" or p == "roce"
    ),
    guest("long/many-rates", ["verbs many_qps_share_rates"], cpus=2),
    guest("long/two-cards", ["mixed user-tools"], cards=2, cpus=2),
    guest("long/leaks", ["malformed 2000"], kernel="debug", append=["kmemleak=on"], timeout=1800),
    guest("long/smb-stock", ["smb"], kernel="debug", cpus=2, **STOCK),
    # The kernel's NVMe-oF and NFS lose data through bounce buffers, on mlx5_ib too.
    guest("long/bounce-buffers", ["no-paging", "consumer"], append=["swiotlb=force"]),
    guest("long/unload-debug", ["unload-busy"], kernel="debug", cpus=2, timeout=1800),
    *(
        guest(f"long/reclaim-{p}", ["verbs paging_under_reclaim"], profile=p, **SHORT_OF_MEMORY)
        for p in SCHEMES
    ),
    *(
        guest(f"long/readme-{k}", ["readme build"], kernel=k, cpus=2, timeout=1800, **STOCK)
        for k in kernels.STOCK
    ),
]
