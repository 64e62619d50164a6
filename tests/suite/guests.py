# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The model's self-test, and the boots that run the guest's tests."""

from functools import partial

from rig import bench, build, kernels, machine, root
from rig.cache import CHECKOUT

from .outcome import Group, capture, check, reported

MODULES = {"consumer": CHECKOUT / "tests/consumer", "kunit": CHECKOUT / "tests/kunit"}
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
        modules=[folder for name, folder in MODULES.items() if name in names],
        **options,
    )
    result = machine.run(options)
    outcomes = list(reported(result.output()))
    report = result.report

    problems = list(result.problems)
    if not report.get("teardowns"):
        problems.append("the card was never torn down, so leaks went unchecked")
    # Only the consumer provokes errors on purpose.
    if "consumer" not in names and (errors := [n for n in report if n.startswith("broken.")]):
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


STOCK = {"driver": "mlx5_ib"}
OURS = ["nvmeof", "consumer", "binding", "unload-busy"]

# An odd seed makes the card fetch WQEs early, and an even one late.
QUICK = [
    Group("model/selftest", model_selftest),
    guest("stock/6.1", ["user-tools", "nvmeof"], kernel="6.1", seed=1, **STOCK),
    guest("stock/6.12", ["user-tools", "nvmeof", "consumer"], seed=2, **STOCK),
    guest("stock/7.3", ["user-tools", "nvmeof"], kernel="7.3", seed=3, **STOCK),
    guest("ours/6.1", OURS, kernel="6.1", seed=4),
    guest("ours/6.12", OURS, cpus=2, seed=5),
    guest("ours/7.3", OURS, kernel="7.3", profile="roce-minimal", seed=6),
    guest("ours/debug", ["kunit", "nvmeof 1", "consumer"], kernel="debug", cpus=2, seed=7),
    guest("readme/6.12", ["readme"], cpus=2, timeout=1800, **STOCK),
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
    guest("long/bounce-buffers", ["nvmeof", "consumer"], append=["swiotlb=force"]),
    guest("long/debug", ["binding", "unload-busy"], kernel="debug", cpus=2, timeout=1800),
    *(
        guest(f"long/readme-{kernel}", ["readme"], kernel=kernel, cpus=2, timeout=1800, **STOCK)
        for kernel in ("6.1", "7.3")
    ),
]
