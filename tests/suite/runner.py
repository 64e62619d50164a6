# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import argparse
import difflib
import multiprocessing
import os
import signal
import textwrap
import time
from collections import Counter
from functools import partial

from rig import kernels, machine
from rig.cache import RigError
from rig.cli import number

from . import (
    bonds,
    cases,
    comparison,
    compute,
    costs,
    differential,
    doctor,
    explain,
    faults,
    guests,
    judge,
    kunit,
    ledger,
    lint,
    packages,
    pitfalls,
    portability,
    pyverbs,
    rig_itself,
    suite_itself,
    switching,
    transitions,
    trouble,
)
from .outcome import Group, Outcome

# The slowest come first, so that both cores have work until the end.
QUICK = [
    *guests.QUICK,
    *bonds.QUICK,
    *compute.QUICK,
    *costs.QUICK,
    *comparison.QUICK,
    *differential.QUICK,
    *pyverbs.QUICK,
    *rig_itself.GROUPS,
    *lint.GROUPS,
    *kunit.QUICK,
    *suite_itself.GROUPS,
    *faults.QUICK,
    *explain.QUICK,
    *switching.QUICK,
    *doctor.QUICK,
    *packages.QUICK,
]
LONG = [
    *guests.LONG,
    *bonds.LONG,
    *compute.LONG,
    *trouble.LONG,
    *pitfalls.GROUPS,
    *costs.LONG,
    *comparison.LONG,
    *differential.LONG,
    *transitions.LONG,
    *pyverbs.LONG,
    *explain.LONG,
    *switching.LONG,
    *doctor.LONG,
    *packages.LONG,
    *portability.LONG,
    *faults.LONG,
]
GUEST_OPTIONS = ("kernel", "driver", "profile", "seed")


def outcomes_of(group):
    try:
        yield from group.run()
    except RigError as error:
        yield Outcome("fail", "set-up", str(error))


def run_group(group):
    """Print a group's report in one piece, and return its counts."""
    start, counts, lines = time.monotonic(), Counter(), []
    for outcome in outcomes_of(group):
        counts[outcome.verdict] += 1
        if outcome.verdict != "ok":
            detail = textwrap.indent(outcome.detail.strip(), "      ").strip()
            lines.append(f"  {outcome.verdict.upper()} {outcome.name}: {detail}")
    verdict = next((word for word in ("FAIL", "ok") if counts[word.lower()]), "skip")
    seconds = time.monotonic() - start
    lines.append(f"{verdict:4} {group.name}: {counts['ok']} passed in {seconds:.0f} s")
    print("\n".join(lines), flush=True)
    return counts


def run_by_index(index):
    group = (QUICK + LONG)[index]
    return ledger.note(group, run_group) if group in LONG else run_group(group)


def run_in_pairs(groups):
    """A guest seldom keeps two cores busy."""
    indexes = [(QUICK + LONG).index(group) for group in groups]
    with multiprocessing.get_context("fork").Pool(min(2, os.cpu_count())) as pool:
        total = sum(pool.imap_unordered(run_by_index, indexes), Counter())
        pool.close()
        pool.join()
    return total


def run_quick(groups):
    total = sum((run_group(group) for group in groups if group.is_heavy), Counter())
    return total + run_in_pairs([group for group in groups if not group.is_heavy])


def run_long(parts):
    """One at a time, which leaves room for another guest."""
    return sum((ledger.note(part, run_group) for part in parts), Counter())


def run_all_due(parts):
    """The parts that need the machine, or another part's result, come after the pairs."""
    due = list(ledger.due(parts))
    total = run_in_pairs([part for part in due if not part.is_heavy])
    return total + run_long(part for part in due if part.is_heavy)


def parser_of():
    parser = argparse.ArgumentParser(prog="tests/run")
    add = parser.add_argument
    add("words", nargs="*", help="run the groups whose names hold one of these")
    add("--list", action="store_true", help="name the groups and the cases")
    add = parser.add_argument_group("one case").add_argument
    add("--case", nargs="+", metavar=("NAME", "ARG"), help="a guest script may take arguments")
    add("--kernel", choices=kernels.NAMES)
    add("--driver", choices=machine.DRIVERS)
    add("--profile", metavar="NAME")
    add("--seed", metavar="N", type=number(0, 2**32 - 1), help="the model's")
    add = parser.add_argument_group("the long run").add_argument
    add("--long", action="store_true", help="run the parts that have not passed on this code")
    add("--for", dest="minutes", type=number(1, 24 * 60), help="start only parts that fit")
    add("--status", action="store_true", help="say what is left")
    return parser


def chosen_case(parser, arguments, options):
    wish, *rest = arguments.case
    known = cases.names()
    fitting = [name for name in known if f"/{name}".endswith(f"/{wish}")]
    if len(fitting) != 1:
        near = fitting or difflib.get_close_matches(wish, known)
        hint = f"did you mean {' or '.join(near)}?" if near else "try --list"
        parser.error(f"{wish} names {len(fitting) or 'no'} cases; {hint}")
    name = fitting[0]
    if rest and not name.startswith("guest/"):
        parser.error(f"only a guest script takes arguments, and {name} was given {rest[0]}")
    if name.startswith("kunit/") and options and options.get("kernel") != "debug":
        parser.error("KUnit runs on a kernel of its own, or with --kernel debug")
    return Group(name, partial(cases.run, name, rest, options))


def finish(total):
    if not total["ok"] and not total["fail"]:
        print("Nothing was tested.")
    print(f"{total['ok']} passed, {total['fail']} failed, {total['skip']} skipped")
    return judge.verdict(total)


def run(parser, arguments):
    options = {name: vars(arguments)[name] for name in GUEST_OPTIONS}
    options = {name: value for name, value in options.items() if value is not None}
    if options and not arguments.case:
        parser.error(f"--{next(iter(options))} goes with --case")
    if (arguments.minutes or arguments.status) and not arguments.long:
        parser.error("--for and --status go with --long")
    if arguments.case and (arguments.long or arguments.list or arguments.words):
        parser.error("--case goes with neither --long, --list nor a group")
    if arguments.case:
        return finish(run_group(chosen_case(parser, arguments, options)))

    def is_named(name):
        return not arguments.words or any(word in name for word in arguments.words)

    groups = LONG if arguments.long else QUICK
    if arguments.words:
        groups = [group for group in QUICK + LONG if is_named(group.name)]
    names = [group.name for group in groups]
    if arguments.list and not arguments.long:
        names += filter(is_named, cases.names())
    if not names:
        parser.error(f"no group's name holds {' or '.join(arguments.words)}; try --list")
    if arguments.list:
        print("\n".join(names))
        return 0

    parts = [group for group in groups if group in LONG]
    if arguments.status:
        for part, state in ledger.states(parts).items():
            if state != "passed":
                print(f"{state:6} {part.name}, about {part.minutes:g} min")
        print(ledger.summary(parts))
        return 0
    if arguments.words and not arguments.minutes:
        return finish(run_quick([g for g in groups if g in QUICK]) + run_long(parts))
    if not arguments.long:
        return finish(run_quick(groups))

    if arguments.minutes:
        total = run_long(ledger.due(parts, arguments.minutes))
    else:
        total = run_all_due(parts)
    print(ledger.summary(parts))
    return finish(total) if total else 0


def main():
    parser = parser_of()
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run(parser, arguments)
    except RigError as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    except KeyboardInterrupt:
        print("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
