# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""rdma-core's own Python tests, which tests/guest/pyverbs runs."""

import re
from collections import Counter
from functools import partial

from rig import kernels, machine

from .guests import SCHEMES
from .outcome import Group, Outcome, check

QUICK_MODULES = (
    "addr",
    "cq",
    "cqex",
    "flow",
    "mlx5_flow",
    "odp",
    "parent_domain",
    "pd",
    "qp",
    "rss_traffic",
    "shared_pd",
    "srq",
)
LEAST_PASSES = 150


def run(driver, modules=(), **options):
    """Return whether the boot was clean, and each test's verdict and reason."""
    command = ["/src/tests/guest/steps", " ".join(["pyverbs", *modules]), "teardown"]
    result = machine.run(
        machine.Options(command=command, driver=driver, cpus=2, timeout=1800, **options)
    )
    lines = re.findall(r"^PYVERBS (\w+) (\S+) ?(.*)$", result.output(), re.MULTILINE)
    # The RDMA core sometimes warns when mlx5_ib's prefetch races an invalidation.
    problems = [p for p in result.problems if "core/umem_odp.c" not in p]
    clean = result.output().count("RESULT ok") == 2 and not problems and bool(lines)
    detail = "\n".join([*result.problems, result.output()[-1000:], f"logs in {result.logs}"])
    if clean:
        result.discard()
    tests = {name: (verdict, why) for verdict, name, why in lines}
    return check(f"boot on {driver}", clean, detail), tests


def outcomes_of(tests):
    for name, (verdict, why) in tests.items():
        yield Outcome(verdict if verdict in ("ok", "skip") else "fail", name, why)


def quick():
    boot, tests = run("mlx5_rdma", QUICK_MODULES)
    yield from (boot, *outcomes_of(tests))


def both_drivers():
    our_boot, ours = run("mlx5_rdma")
    stock_boot, stock = run("mlx5_ib")
    yield from (our_boot, stock_boot, *outcomes_of(ours))
    counts = [Counter(verdict for verdict, _ in tests.values()) for tests in (ours, stock)]
    print(f"  mlx5_rdma: {dict(counts[0])}; mlx5_ib: {dict(counts[1])}")
    yield check(f"at least {LEAST_PASSES} pass", counts[0]["ok"] >= LEAST_PASSES, str(counts[0]))
    lost = [
        f"{name}: {ours.get(name)}"
        for name, (verdict, _) in stock.items()
        if verdict == "ok" and ours.get(name, ("absent",))[0] != "ok"
    ]
    yield check("whatever passes on mlx5_ib passes", not lost, "\n".join(lost))


def paging(kernel, profile):
    boot, tests = run("mlx5_rdma", ["odp"], kernel=kernel, profile=profile)
    yield from (boot, *outcomes_of(tests))
    yield check("some pass", any(verdict == "ok" for verdict, _ in tests.values()))


QUICK = [Group("ours/pyverbs", quick)]
LONG = [
    Group("long/pyverbs", both_drivers),
    *(
        Group(f"long/odp-{kernel}-{profile}", partial(paging, kernel, profile))
        for kernel in kernels.STOCK
        for profile in SCHEMES
    ),
]
