# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Single cases, found in the tests' sources, and the boot that each needs."""

import os
import re
import shlex
from fnmatch import fnmatchcase

from rig.cache import CHECKOUT

from . import boots, kunit
from .guests import SHORT_OF_MEMORY

TESTS = CHECKOUT / "tests"
# These only serve other tests.
HELPERS = (
    *("guest/steps", "guest/teardown", "guest/coverage", "guest/bench", "consumer/lend"),
    *("user/outlive_the_device", "user/hold_a_fault", "user/connections_leave_the_stand_in"),
    "user/devx_channels_outlive_the_driver",
)
# How a name begins, and the step that takes the rest of it. The first that fits holds.
STEPS = {
    "consumer/death_": "deaths 1 ",
    "consumer/sweep_": "sweep kernel-",
    "consumer/": "consumer ",
    "user/sweep_": "sweep user-",
    "user/devx_": "devx devx_",
    "user/dc_": "devx dc_",
    "user/": "verbs ",
    "guest/": "",
}
INFINIBAND = (
    *("guest/bad-mads", "guest/fabric", "guest/ipoib", "guest/subnet-changes"),
    *("consumer/lids_and_levels", "consumer/port_changes", "consumer/link_events"),
    "consumer/connection_manager",
)
TWO_BONDS = ("guest/bond-failover", "guest/bond-spread", "user/*_use_both_ports")
# What a case boots with, unless the command line says otherwise.
NEEDS = {
    **dict.fromkeys(INFINIBAND, {"profile": "ib"}),
    **dict.fromkeys(("*/sweep_allocations", "guest/smb", "guest/kunit"), {"kernel": "debug"}),
    "user/paging_under_reclaim": SHORT_OF_MEMORY,
    **dict.fromkeys(TWO_BONDS, {"bond": "802.3ad", "cards": 2}),
    "guest/bond-port": {"bond": "active-backup", "cards": 2},
    **dict.fromkeys(("guest/bond-*", "guest/other-wirings"), {"bond": "balance-xor"}),
    "guest/virtual-functions": {"profile": "ib-parent"},
    **dict.fromkeys(("guest/mixed", "guest/dpdk"), {"cards": 2}),
    "guest/no-paging": {"append": ["swiotlb=force"]},
}


def sources(folder):
    return (path.read_text() for path in sorted((TESTS / folder).rglob("*.c")))


def names():
    found = []
    for folder in ("consumer", "user"):
        for source in sources(folder):
            for table in re.findall(r"struct test_case \w+\[\] = \{.*?^\};", source, re.M | re.S):
                found += [f"{folder}/{name}" for name in re.findall(r"\bCASE\((\w+)", table)]
    for source in sources("kunit"):
        for suite in re.findall(r'struct kunit_suite \w+ = \{\s*\.name = "(\w+)"', source):
            found += [f"kunit/{suite}/{n}" for n in re.findall(r"KUNIT_CASE\w*\((\w+)", source)]
    scripts = (p for p in (TESTS / "guest").iterdir() if not p.suffix and os.access(p, os.X_OK))
    found += sorted(f"guest/{path.name}" for path in scripts)
    return [name for name in found if name not in HELPERS]


def step_of(name, arguments):
    if name.startswith("kunit/"):
        return "kunit " + ".".join(name.split("/")[1:])
    start = next(start for start in STEPS if name.startswith(start))
    return " ".join([STEPS[start] + name.removeprefix(start), *map(shlex.quote, arguments)])


def run(name, arguments, options):
    """The boot's own checks count only when they fail, so a skipped case passes nothing."""
    step = step_of(name, arguments)
    if name.startswith("kunit/") and not options:
        outcomes = kunit.run(step.split()[1])
    else:
        needs = next((how for like, how in NEEDS.items() if fnmatchcase(name, like)), {})
        outcomes = boots.boot([step], is_shown=True, **{"cpus": 2, **needs, **options})
    outcomes = list(outcomes)
    own = [o for o in outcomes if "/" in o.name] or [
        o for o in outcomes if f"guest/{o.name}" == name
    ]
    return [outcome for outcome in outcomes if outcome in own or outcome.verdict == "fail"]
