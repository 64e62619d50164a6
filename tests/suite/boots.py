# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One boot that runs scripts of tests/guest as its steps."""

import re
import sys
from functools import partial

from rig import build, machine
from rig.cache import CHECKOUT

from . import judge
from .outcome import Group, check

CONSUMER = CHECKOUT / "tests/consumer"
# The steps that load a module.
MODULES = {
    **dict.fromkeys(("consumer", "rds", "bench-host", "deaths", "sweep", "chains"), CONSUMER),
    **dict.fromkeys(("fabric", "diagnostics", "refusal-log", "unusual-cards", "compare"), CONSUMER),
    **dict.fromkeys(("late-listing", "macsec", "resets"), CHECKOUT / "tests/mimic"),
    "kunit": CHECKOUT / "tests/kunit",
}
# Poisoning all memory is a third of a boot, so a guest gets little unless a step is one of these.
LARGE = re.compile(
    r"verbs( long_list.*| list_of.*| first_pass| advertised_cq.*)?|tenants|pyverbs.*|ucx.*|dpdk.*"
)
STOCK = {"driver": "mlx5_ib"}


def boot(steps, keep=None, environment=(), signature=None, is_shown=False, **options):
    """Run steps, then stop the card, and demand a clean end, or else the failure of a signature.

    `keep` is given the result, before it is judged.
    """
    words = [word for step in steps for word in step.replace("'", " ").split()]
    assert "readme" not in steps[:-1], "readme leaves the card with mlx5_ib"
    build.user_tests()
    if not any(map(LARGE.fullmatch, steps)):
        memory = "mem=1G" if options.get("kernel") == "debug" else "mem=640M"
        options["append"] = [memory, *options.get("append", ())]
    options = machine.Options(
        command=["env", *environment, "/src/tests/guest/steps", *steps, "teardown"],
        modules=sorted({MODULES[word] for word in words if word in MODULES}),
        **options,
    )
    result = machine.run(options, (sys.stdout.buffer, sys.stderr.buffer) if is_shown else None)
    if keep:
        keep(result)
    outcomes = judge.boot(result, options, words)
    if signature:
        outcomes = [judge.fails_with(outcomes, signature)]
    if any(outcome.verdict == "fail" for outcome in outcomes):
        outcomes.append(check("boot", False, f"seed {options.seed}; logs in {result.logs}"))
    else:
        result.discard()
    return outcomes


def guest(name, steps, minutes=0, **options):
    return Group(name, partial(boot, steps, **options), minutes)
