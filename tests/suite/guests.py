# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The model's self-test, and the boots that run the guest's tests."""

from functools import partial

from rig import bench, build, kernels, machine, root
from rig.cache import CHECKOUT

from . import altered
from .outcome import Group, capture, check, reported

CONSUMER = CHECKOUT / "tests/consumer"
# The steps that load a module.
MODULES = {"consumer": CONSUMER, "rds": CONSUMER, "kunit": CHECKOUT / "tests/kunit"}
# The steps that break rules on purpose, and how those counters' names begin.
PROVOKED = {"consumer": "broken.", "nvmeof-pi": "broken.protection"}
# The most that a call may cost, as a share of mlx5_ib's instructions.
COST_LIMITS = {"post_send WRITE": 0.60, "post_send SEND": 0.60}


def model_selftest():
    program = build.model("selftest/selftest")
    status, output = capture(root.command(["/work/selftest"], {"/work": program.parent}))
    yield from reported(output)
    yield check("status", status == 0, output[-2000:])


def boot(steps, **options):
    """Run steps, then stop the card, and demand a clean end."""
    names = [step.split()[0] for step in steps]
    options = machine.Options(
        command=["/src/tests/guest/steps", *steps, "teardown"],
        modules=sorted({MODULES[name] for name in names if name in MODULES}),
        **options,
    )
    result = machine.run(options)
    outcomes = list(reported(result.output()))
    report = result.report

    problems = list(result.problems)
    if not report.get("teardowns"):
        problems.append("the card was never torn down, so leaks went unchecked")
    allowed = tuple(PROVOKED[name] for name in names if name in PROVOKED)
    if errors := [n for n in report if n.startswith("broken.") and not n.startswith(allowed)]:
        problems.append(f"the model saw {', '.join(errors)}")
    if "nvmeof" in names:
        idle = [op for op in ("READ", "WRITE", "SEND_INVAL", "UMR") if not report.get(f"wqe.{op}")]
        outcomes.append(check("nvmeof used the card", not idle, f"no WQE was a {idle}"))
    outcomes.append(check("clean end", not problems, "\n".join(problems)))

    if any(outcome.verdict == "fail" for outcome in outcomes):
        outcomes.append(check("boot", False, f"seed {options.seed}; logs in {result.logs}"))
    else:
        result.discard()
    return outcomes


def guest(name, steps, **options):
    return Group(name, partial(boot, steps, **options))


def costs():
    rows = {row.call: row for row in bench.measure("6.12")}
    for call, limit in COST_LIMITS.items():
        yield check(call, rows[call].ratio <= limit, bench.table([rows[call]]))
    dearer = [row for row in rows.values() if row.ratio > 1]
    yield check("nothing costs more than on mlx5_ib", not dearer, bench.table(dearer))


def wide_cqes():
    """No x86 CPU has the 128-byte cache lines that make the driver choose such entries."""
    tree = altered.tree("verbs/cq.c", "cache_line_size()", "128")
    return boot(["nvmeof 1", "consumer"], tree=tree)


STOCK = {"driver": "mlx5_ib"}
OURS = ["refusal-log", "nvmeof", "consumer", "binding", "unload-busy", "readme"]
STORAGE = ["nvmeof-srq", "nvmeof-pi", "iser", "srp", "nfs"]

# An odd seed makes the card fetch WQEs early, and an even one late.
QUICK = [
    Group("model/selftest", model_selftest),
    guest("stock/6.1", ["user-tools", "nvmeof"], kernel="6.1", seed=1, **STOCK),
    guest("stock/6.12", ["user-tools", "nvmeof", "consumer"], seed=2, **STOCK),
    guest("stock/7.3", ["user-tools", "nvmeof"], kernel="7.3", seed=3, **STOCK),
    guest("stock/storage", [*STORAGE, "rds"], seed=8, **STOCK),
    guest("ours/6.1", OURS, kernel="6.1", seed=4),
    guest("ours/6.12", OURS, cpus=2, seed=5),
    guest("ours/7.3", OURS, kernel="7.3", profile="roce-minimal", seed=6),
    guest("ours/storage", [*STORAGE, "rds atomics"], cpus=2, seed=9),
    guest("ours/debug", ["kunit", "nvmeof 1", "consumer", "smb"], kernel="debug", cpus=2, seed=7),
    Group("ours/wide-cqes", wide_cqes),
    Group("bench/6.12", costs),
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
    guest("long/smb-stock", ["smb"], kernel="debug", cpus=2, **STOCK),
    guest("long/bounce-buffers", ["nvmeof", "consumer"], append=["swiotlb=force"]),
    guest("long/debug", ["binding", "unload-busy"], kernel="debug", cpus=2, timeout=1800),
    *(
        guest(f"long/readme-{k}", ["readme build"], kernel=k, cpus=2, timeout=1800, **STOCK)
        for k in kernels.STOCK
    ),
]
