# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The cases that are skipped on mlx5_ib for a fault of its own must really fail there."""

from functools import partial

from rig import build, machine

from .guests import CONSUMER
from .outcome import Group, check, reported

CASES = (
    "consumer advertised_limits_hold",
    "consumer atomics",
    "consumer bad_sends",
    "consumer integrity_completes_once",
    "consumer masked_atomics",
    "consumer paged_receives",
    "consumer posts_wait_for_their_state",
    "consumer rate_applies_on_recovery",
    "consumer receive_scatters",
    "consumer ud_drains",
    "consumer xrc_is_refused",
    "verbs bad_rates",
    "verbs paged_huge_pages",
    "verbs stubborn_key_is_destroyed",
)


def fails_on_stock(script, case):
    """Each has a boot to itself, since some end in a breach or an oops."""
    build.user_tests()
    options = machine.Options(
        command=["env", "INSIST=1", f"/src/tests/guest/{script}", case],
        driver="mlx5_ib",
        kernel="7.3",
        modules=[CONSUMER],
        timeout=240,
    )
    result = machine.run(options)
    failures = [o.detail for o in reported(result.output()) if o.verdict == "fail"]
    signs = [*failures, *(p for p in result.problems if "breach" in p or "complained" in p)]
    if signs:
        print("    ", " ".join(signs[0].split())[:200])
        result.discard()
    yield check("mlx5_ib fails it", signs, "\n".join([result.output(), *result.problems]))


GROUPS = [
    Group(f"long/pitfall-{case}", partial(fails_on_stock, script, case))
    for script, case in map(str.split, CASES)
]
