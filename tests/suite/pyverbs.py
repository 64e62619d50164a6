# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""rdma-core's own Python tests, which tests/guest/pyverbs runs."""

from functools import partial

from . import boots
from .guests import SCHEMES
from .outcome import Group, check

QUICK_MODULES = ("addr", "cqex", "flow", "shared_pd", "srq")
LEAST_PASSES = 200


def run(modules=(), **options):
    return boots.boot([" ".join(["pyverbs", *modules])], cpus=2, **options)


def excuse_prefetch(result):
    """The RDMA core sometimes warns when mlx5_ib's prefetch races an invalidation."""
    result.problems = [p for p in result.problems if "core/umem_odp.c" not in p]


def everything(driver):
    """Both drivers have the same list of skips, so whatever passes on mlx5_ib passes here."""
    outcomes = run(driver=driver, keep=excuse_prefetch if driver == "mlx5_ib" else None)
    passes = [o for o in outcomes if o.verdict == "ok" and o.name.startswith("pyverbs/")]
    print(f"     {len(passes)} of rdma-core's tests pass on {driver}")
    return [*outcomes, check(f"at least {LEAST_PASSES} pass", len(passes) >= LEAST_PASSES)]


QUICK = [Group("ours/pyverbs", partial(run, QUICK_MODULES))]
LONG = [
    Group("long/pyverbs", partial(everything, "mlx5_rdma"), 4),
    Group("long/pyverbs-stock", partial(everything, "mlx5_ib"), 4),
    # Linux 6.1 never chooses the memory scheme.
    *(
        Group(f"long/odp-{kernel}-{p}", partial(run, ["odp"], kernel=kernel, profile=p), 1)
        for kernel, p in (("6.1", SCHEMES[0]), ("7.3", SCHEMES[1]))
    ),
]
