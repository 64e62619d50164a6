# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The command line of scripts/vm."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import build, cache, kernels, machine, root
from .cache import RigError, say

# Like timeout(1) and git-bisect(1), keep clear of the statuses that commands use.
RUN_FAILED = 125
SHELL_SECONDS = 8 * 3600


def number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not a number from {low} to {high}")
        return int(text)

    return parse


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def add_guest_options(parser: argparse.ArgumentParser, timeout: int) -> None:
    default = machine.Options()
    add = parser.add_argument
    add("--kernel", choices=kernels.NAMES, default=default.kernel, help="default: %(default)s")
    add("--driver", choices=machine.DRIVERS, default=default.driver, help="default: %(default)s")
    add("--profile", metavar="NAME", default=default.profile, help="the card; default: %(default)s")
    add("--cards", metavar="N", type=number(1, 2), default=1, help="cards on the wire")
    add("--bond", choices=machine.BOND_MODES, default="", help="two bonded ports on each card")
    add("--icount", action="store_true", help="make the time stamp counter count instructions")
    add("--iommu", action="store_true", help="let the card reach only what is mapped for it")
    add("--share", metavar="DIR", type=folder, help="a host folder, writable at /share")
    add(
        "--module",
        metavar="DIR",
        dest="modules",
        type=folder,
        action="append",
        default=[],
        help="a kbuild folder, whose modules appear in /modules",
    )
    add("--cpus", metavar="N", type=number(1, 8), default=default.cpus, help="default: %(default)s")
    add("--seed", metavar="N", type=number(0, 2**32 - 1), default=default.seed, help="the model's")
    add("--append", metavar="ARG", action="append", default=[], help="a kernel argument")
    add(
        "--timeout",
        metavar="SECONDS",
        type=number(1, 24 * 3600),
        default=timeout,
        help="default: %(default)s",
    )
    add("--keep-logs", action="store_true", help="keep the logs of a run that passes too")
    add("--trace", action="store_true", help="log every WQE and CQE, and keep the logs")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/vm", description="A Debian guest in QEMU, with a software ConnectX."
    )
    actions = parser.add_subparsers(dest="action", required=True)
    run = actions.add_parser(
        "run",
        help="run a command in the guest",
        usage="scripts/vm run [OPTIONS] -- COMMAND [ARG...]",
        epilog=f"The status is the command's, or {RUN_FAILED} after a breach in the model, a "
        "kernel warning, a time-out or a failed set-up.",
    )
    add_guest_options(run, machine.Options.timeout)
    run.add_argument("command", nargs="+", metavar="COMMAND")
    add_guest_options(actions.add_parser("shell", help="a shell in the guest"), SHELL_SECONDS)
    setup = actions.add_parser("setup", help="fill the cache, and print what it holds")
    setup.add_argument("--kernel", choices=kernels.NAMES, action="append", help="default: all")

    arguments = parser.parse_args()
    if arguments.action == "setup":
        return arguments
    if arguments.icount and arguments.cpus > 1:
        parser.error(f"--icount counts one CPU, not --cpus {arguments.cpus}")
    is_infiniband = arguments.profile.startswith(machine.INFINIBAND)
    if arguments.bond and (is_infiniband or arguments.profile == "roce-vf"):
        parser.error(f"--bond takes a physical RoCE card, not {arguments.profile}")
    has_two = arguments.cards > 1 or arguments.bond or is_infiniband
    if arguments.iommu and (has_two or arguments.kernel == "debug"):
        parser.error("--iommu takes one RoCE card with one port, and a stock kernel")
    return arguments


def set_up(names: list[str]) -> int:
    print(f"cache   {cache.folder()}\nroot    {root.path().name}")
    for name in names:
        print(f"{name:7} Debian's {kernels.get(name).version}", flush=True)
    build.model()
    return 0


def boot(arguments: argparse.Namespace) -> int:
    known = machine.Options.__dataclass_fields__
    options = machine.Options(**{k: v for k, v in vars(arguments).items() if k in known})
    result = machine.run(options, (sys.stdout.buffer, sys.stderr.buffer))
    for problem in result.problems:
        say(problem)
    if result.problems or arguments.keep_logs or arguments.trace:
        say(f"the logs are in {os.path.relpath(result.logs)}")
    else:
        result.discard()
    return RUN_FAILED if result.problems or result.status is None else result.status


def main() -> int:
    arguments = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if arguments.action == "setup":
            return set_up(arguments.kernel or list(kernels.NAMES))
        return boot(arguments)
    except RigError as error:
        say(str(error))
        return RUN_FAILED
    except KeyboardInterrupt:
        say("interrupted; the next run takes up any unfinished set-up")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
