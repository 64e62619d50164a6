# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Faults of the card, in full on a stock kernel, and under every checker on the debug one."""

import json
import shutil
import subprocess
from collections import defaultdict
from functools import partial

from rig import build, kernels, root
from rig.cache import RigError

from . import altered, boots, guests, ledger
from .bonds import BACKUP, FEW_KEYS, HASHING
from .boots import STOCK, guest
from .outcome import Group, check

LEAST_COVERAGE = 0.9
REPORT = build.BUILD / "coverage.txt"
CHECKERS = {"append": ["kmemleak=on", "dma_debug=on"]}
DEBUG = {"kernel": "debug", "cpus": 2, "timeout": 1800}

# Each is a boot of the debug kernel, with its minutes. A process that forks with a context open
# must not share one with the device's removal, since lockdep then finds an inversion in ib_uverbs.
COVERED = {
    "commands-load": (["sweep refusals load-commands"], 11, CHECKERS),
    "commands-kernel": (["sweep kernel-commands"], 9, CHECKERS),
    "commands-user": (["sweep user-commands user-umrs user-threads"], 20, CHECKERS),
    "allocations-load": (["sweep load-allocations"], 5, CHECKERS),
    "allocations-kernel": (["sweep kernel-allocations"], 5, CHECKERS),
    "allocations-user": (["sweep user-allocations"], 5, CHECKERS),
    "deaths": ([*guests.DEATHS, "open-contexts", "open-contexts vanish"], 9, CHECKERS),
    # DMA debugging would print a report of nvme-rdma's own for each queue entry.
    "chaos": (["chaos 1 1 1"], 10, {"append": ["kmemleak=on"]}),
    "verbs-kernel": (["consumer", "namespaces", "binding", "unload-busy"], 10, {}),
    "verbs-user": (["verbs", "rate-log", "malformed 2000"], 9, {}),
    "resets": (["resets"], 6, {}),
    "devx": (["dumps", "devx", "congestion"], 6, FEW_KEYS),
    "bond": (["bond-port"], 5, {"bond": BACKUP, "cards": 2, "profile": HASHING, **FEW_KEYS}),
    "infiniband": (["diagnostics", *guests.INFINIBAND[1:]], 14, {"profile": "ib"}),
}
# The same tests on the newest mlx5_ib, as Documentation/faults.md gives them: the steps, and the
# signature of the failure, if it fails.
DRAIN_WARNING = "WARNING: .*(handle_drain_completion|ib_cq_completion_direct)"
REUSED = "BREACH of memory-overlap"
ON_STOCK = {
    "deaths": (["deaths 1 in_silence by_vanishing"], DRAIN_WARNING),
    "late-writes": (["deaths 1 with_late_completions"], DRAIN_WARNING),
    "last-resort": (["deaths 1 as_last_resort"], None),
    "outside-reset": (["resets from_outside"], None),
    "refusals": (["sweep refusals"], REUSED),
    "load-sweep": (["sweep load-commands"], None),
    "kernel-sweep": (["sweep kernel-commands"], REUSED),
    "user-sweep": (["sweep user-commands"], REUSED),
    "chaos": (["chaos 5 5 2"], None),
    "removal": (["open-contexts", "open-contexts vanish"], None),
}


def counts_of(name):
    """They lie in the ledger, so that they are of the same code, and outlive the clone."""
    return ledger.folder() / "coverage" / name


def covered_tree():
    tree = altered.copy_as("covered")
    with (tree / "Kbuild").open("a") as kbuild:
        kbuild.write("GCOV_PROFILE := y\n")
    return tree


def covered_boot(name):
    steps, _, options = COVERED[name]
    tree, counts = covered_tree(), counts_of(name)

    def keep(result):
        shutil.rmtree(counts, ignore_errors=True)
        if (result.logs / "gcov").exists():
            shutil.copytree(result.logs / "gcov", counts)

    return boots.boot([*steps, "coverage"], keep, tree=tree, **options, **DEBUG)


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
    with build.driver(kernels.get("debug"), covered_tree()) as objects:
        lines = [line for name in COVERED for line in reports(objects, counts_of(name))]
    counts = defaultdict(lambda: defaultdict(int))
    for file in (file for line in lines for file in json.loads(line)["files"]):
        _, found, path = file["file"].partition(altered.DRIVER + "/")
        for line in file["lines"] if found else ():
            counts[path][line["line_number"]] += line["count"]
    return counts


def coverage():
    missing = [name for name in COVERED if not counts_of(name).exists()]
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


LONG = [
    guest("long/timeouts", ["sweep kernel-timeouts"], 2, cpus=2),
    guest("long/deaths-many", ["deaths 5"], 5, cpus=2),
    guest("long/deaths-unloads", ["open-contexts unload 20", "swaps 5"], 5, cpus=2),
    guest("long/deaths-removals", ["open-contexts vanish 10"], 5, cpus=2),
    *(
        guest(f"long/deaths-{k}", [*guests.TROUBLE, "open-contexts vanish"], 3, kernel=k, cpus=2)
        for k in ("6.1", "7.3")
    ),
    *(guest(f"long/resets-{k}", ["resets"], 1.5, kernel=k, cpus=2) for k in ("6.1", "7.3")),
    guest("long/chaos", ["chaos 10 25 0"], 5, cpus=2),
    guest("long/chaos-unloads", ["chaos 0 0 3"], 5, cpus=2),
    *(
        guest(
            f"long/stock-{n}", steps, 1, signature=sign, kernel="7.3", cpus=2, timeout=420, **STOCK
        )
        for n, (steps, sign) in ON_STOCK.items()
    ),
    guest("long/soak", ["soak 4"], 5, kernel="7.3", profile=guests.SCHEMES[1], cpus=2),
    guest("long/debug-soak", ["soak 1"], 5, **CHECKERS, **DEBUG),
    *(Group(f"long/debug-{n}", partial(covered_boot, n), how[1]) for n, how in COVERED.items()),
    Group("long/coverage", coverage, 0.3, is_heavy=True),
]
