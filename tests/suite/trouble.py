# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Faults of the card, in full on a stock kernel, and under every checker on the debug one."""

import json
import shutil
import subprocess
from collections import defaultdict
from functools import partial

from rig import build, kernels, root
from rig.cache import RigError

from . import altered, guests
from .guests import guest
from .outcome import Group, check

LEAST_COVERAGE = 0.9
REPORT = build.BUILD / "coverage.txt"
COUNTS = build.BUILD / "coverage"
CHECKERS = {"append": ["kmemleak=on", "dma_debug=on"]}
COMMANDS = "load-commands kernel-commands user-commands user-umrs user-threads"
ALLOCATIONS = "load-allocations kernel-allocations user-allocations"
SLOW = {"cpus": 2, "timeout": 3600}
DEBUG = {"kernel": "debug", "cpus": 2, "timeout": 7200}

# Each is a boot of the debug kernel. A process that forks with a context open must not share one
# with the device's removal, since lockdep then finds an inversion in ib_uverbs itself.
COVERED = {
    "commands": ([f"sweep refusals {COMMANDS}"], CHECKERS),
    "allocations": ([f"sweep {ALLOCATIONS}"], CHECKERS),
    "deaths": ([*guests.DEATHS, "open-contexts", "open-contexts vanish", "chaos 5 5 2"], CHECKERS),
    "verbs": (["consumer", "verbs", "rate-log", "malformed 2000", "binding"], {}),
    "infiniband": (["diagnostics", *guests.INFINIBAND[1:]], {"profile": "ib"}),
}
# The same tests on the newest mlx5_ib: the steps, and whether it passes them.
ON_STOCK = {
    "deaths": (["deaths 1 in_silence by_vanishing"], False),
    "late-writes": (["deaths 1 with_late_completions"], False),
    "last-resort": (["deaths 1 as_last_resort"], True),
    "refusals": (["sweep refusals"], False),
    "load-sweep": (["sweep load-commands"], True),
    "kernel-sweep": (["sweep kernel-commands"], False),
    "user-sweep": (["sweep user-commands"], False),
    "chaos": (["chaos 5 5 2"], True),
    "removal": (["open-contexts", "open-contexts vanish"], True),
}

SOAKS = {
    "6.1": {"kernel": "6.1"},
    "6.12": {"kernel": "6.12"},
    "7.3": {"kernel": "7.3"},
    "memory-faults": {"kernel": "7.3", "profile": "roce-memory-faults"},
}


def covered_tree():
    tree = altered.copy_as("covered")
    with (tree / "Kbuild").open("a") as kbuild:
        kbuild.write("GCOV_PROFILE := y\n")
    return tree


def covered_boot(name):
    steps, options = COVERED[name]
    tree = covered_tree()

    def keep(logs):
        shutil.rmtree(COUNTS / name, ignore_errors=True)
        if (logs / "gcov").exists():
            shutil.copytree(logs / "gcov", COUNTS / name)

    return guests.boot([*steps, "coverage"], keep, tree=tree, **options, **DEBUG)


def reports(objects, folder):
    counted = [str(path.relative_to(folder)) for path in folder.rglob("*.gcda")]
    script = 'cp -r /share/. /work; cd /work; gcov --json-format --stdout "$@"'
    mounts = {"/work": objects, "/share": folder}
    command = root.command(["sh", "-ec", script, "sh", *counted], mounts)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RigError(f"gcov failed; has the driver changed since that boot?\n{done.stderr}")
    return done.stdout.splitlines()


def line_counts():
    objects = build.driver(kernels.get("debug"), covered_tree()).parent
    counts = defaultdict(lambda: defaultdict(int))
    for name in COVERED:
        for report in reports(objects, COUNTS / name):
            for file in json.loads(report)["files"]:
                _, found, path = file["file"].partition(altered.DRIVER + "/")
                for line in file["lines"] if found else ():
                    counts[path][line["line_number"]] += line["count"]
    return counts


def coverage():
    missing = [name for name in COVERED if not (COUNTS / name).exists()]
    yield check("every boot has run", not missing, f"run long/debug-NAME for {missing}")
    if missing:
        return
    counts = line_counts()
    unreached = {path: sorted(n for n in lines if not lines[n]) for path, lines in counts.items()}
    total = sum(map(len, counts.values()))
    share = 1 - sum(map(len, unreached.values())) / total
    summary = f"The tests reach {share:.1%} of {total} lines"
    rest = (
        f"{path}: {' '.join(map(str, lines))}\n"
        for path, lines in sorted(unreached.items())
        if lines
    )
    REPORT.write_text(f"{summary}, but not these:\n{''.join(rest)}")
    print(f"     {summary}; {REPORT} lists the rest")
    yield check("90% of the lines", share >= LEAST_COVERAGE, summary)


def on_stock(steps, passes):
    """Documentation/faults.md gives these outcomes, so a pass that it denies fails too."""
    outcomes = guests.boot(steps, kernel="7.3", cpus=2, timeout=420, **guests.STOCK)
    failures = [f"{o.name}: {o.detail.strip()[-700:]}" for o in outcomes if o.verdict == "fail"]
    yield check("as documented", passes == (not failures), "\n".join(failures) or "it passes")


LONG = [
    guest("long/sweeps", [f"sweep refusals {COMMANDS} kernel-timeouts"], **SLOW),
    guest("long/deaths-many", ["deaths 75"], **SLOW),
    guest("long/deaths-unloads", ["open-contexts unload 100"], **SLOW),
    guest("long/deaths-removals", ["open-contexts vanish 50"], **SLOW),
    guest("long/deaths-swaps", ["swaps 25"], **SLOW),
    *(
        guest(f"long/deaths-{k}", [*guests.TROUBLE, "open-contexts vanish"], kernel=k, **SLOW)
        for k in ("6.1", "7.3")
    ),
    guest("long/chaos", ["chaos 50 50 20"], **SLOW),
    *(Group(f"long/stock-{name}", partial(on_stock, *how)) for name, how in ON_STOCK.items()),
    *(guest(f"long/soak-{name}", ["soak 30"], **how, **SLOW) for name, how in SOAKS.items()),
    guest("long/debug-soak", ["soak 3"], **CHECKERS, **DEBUG),
    *(Group(f"long/debug-{name}", partial(covered_boot, name)) for name in COVERED),
    Group("long/coverage", coverage),
]
