# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import argparse
import signal
import textwrap
import time
from collections import Counter

from rig.cache import RigError

from . import costs, differential, faults, guests, lint, pyverbs, rig_itself, transitions, trouble
from .outcome import Outcome

QUICK = [
    *lint.GROUPS,
    *guests.QUICK,
    *costs.QUICK,
    *differential.QUICK,
    *pyverbs.QUICK,
    *rig_itself.GROUPS,
]
LONG = [
    *guests.LONG,
    *trouble.LONG,
    *costs.LONG,
    *differential.LONG,
    *transitions.LONG,
    *pyverbs.LONG,
    *faults.GROUPS,
]


def outcomes_of(group):
    try:
        yield from group.run()
    except RigError as error:
        yield Outcome("fail", "set-up", str(error))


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

    total = Counter()
    for group in groups:
        start, counts = time.monotonic(), Counter()
        for outcome in outcomes_of(group):
            counts[outcome.verdict] += 1
            if outcome.verdict != "ok":
                detail = textwrap.indent(outcome.detail.strip(), "      ").strip()
                print(f"  {outcome.verdict.upper()} {outcome.name}: {detail}", flush=True)
        verdict = "FAIL" if counts["fail"] else "ok"
        seconds = time.monotonic() - start
        print(f"{verdict:4} {group.name}: {counts['ok']} passed in {seconds:.0f} s", flush=True)
        total += counts
    print(f"{total['ok']} passed, {total['fail']} failed, {total['skip']} skipped")
    return 1 if total["fail"] else 0
