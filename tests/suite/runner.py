# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import argparse
import multiprocessing
import os
import signal
import textwrap
import time
from collections import Counter

from rig.cache import RigError

from . import (
    costs,
    differential,
    explain,
    faults,
    guests,
    lint,
    packages,
    pitfalls,
    pyverbs,
    rig_itself,
    transitions,
    trouble,
)
from .outcome import Outcome

QUICK = [
    *lint.GROUPS,
    *explain.QUICK,
    *packages.QUICK,
    *guests.QUICK,
    *costs.QUICK,
    *differential.QUICK,
    *pyverbs.QUICK,
    *rig_itself.GROUPS,
]
LONG = [
    *guests.LONG,
    *trouble.LONG,
    *pitfalls.GROUPS,
    *costs.LONG,
    *differential.LONG,
    *transitions.LONG,
    *pyverbs.LONG,
    *explain.LONG,
    *packages.LONG,
    *faults.GROUPS,
]


def outcomes_of(group):
    try:
        yield from group.run()
    except RigError as error:
        yield Outcome("fail", "set-up", str(error))


def run_group(name):
    """Print a group's report in one piece, and return its counts."""
    start, counts, lines = time.monotonic(), Counter(), []
    for outcome in outcomes_of(next(group for group in QUICK + LONG if group.name == name)):
        counts[outcome.verdict] += 1
        if outcome.verdict != "ok":
            detail = textwrap.indent(outcome.detail.strip(), "      ").strip()
            lines.append(f"  {outcome.verdict.upper()} {outcome.name}: {detail}")
    verdict = "FAIL" if counts["fail"] else "ok"
    lines.append(f"{verdict:4} {name}: {counts['ok']} passed in {time.monotonic() - start:.0f} s")
    print("\n".join(lines), flush=True)
    return counts


def run_all(groups):
    """A guest seldom keeps two cores busy, so the quick groups run in pairs."""
    paired = [g.name for g in groups if g in QUICK and g not in lint.COMPILERS]
    total = sum((run_group(g.name) for g in groups if g in lint.COMPILERS), Counter())
    with multiprocessing.get_context("fork").Pool(min(2, os.cpu_count())) as pool:
        total = sum(pool.imap_unordered(run_group, paired), total)
        pool.close()
        pool.join()
    return sum((run_group(g.name) for g in groups if g in LONG), total)


def main():
    parser = argparse.ArgumentParser(prog="tests/run")
    parser.add_argument("--long", action="store_true", help="run the long tests instead")
    parser.add_argument("--list", action="store_true", help="name the groups")
    parser.add_argument("words", nargs="*", help="run the groups whose names hold one of these")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    groups = LONG if arguments.long else QUICK
    if arguments.words:
        groups = [g for g in QUICK + LONG if any(word in g.name for word in arguments.words)]
    if not groups:
        parser.error(f"no group's name holds {' or '.join(arguments.words)}; try --list")
    if arguments.list:
        print("\n".join(group.name for group in groups))
        return 0

    total = run_all(groups)
    print(f"{total['ok']} passed, {total['fail']} failed, {total['skip']} skipped")
    return 1 if total["fail"] else 0
