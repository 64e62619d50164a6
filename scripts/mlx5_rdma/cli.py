# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The command line."""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from . import boot, cards, diagnose, host, selftest, status, switch
from .cards import Card
from .host import OURS, STOCK, Exit, Failure, say

LOCK = Path("/run/mlx5-rdma.lock")
STOP_THEM = "Stop them first"
EXIT_CODES = """exit status:
  0  success
  1  a switch or a test failed, or a dump was cut or ambiguous
  2  bad arguments, a file that cannot be read, or root is needed
  3  a card is in use, and nothing was changed"""


def show(chosen: list[Card]) -> None:
    for card in chosen:
        print(status.line(status.of(card)))


def do_status(arguments: argparse.Namespace) -> Exit:
    chosen = cards.choose(arguments.cards)
    if arguments.json:
        print(json.dumps([status.of(card) for card in chosen], indent=2))
    elif chosen:
        show(chosen)
    else:
        print("mlx5_core has no card")
    return Exit.OK


def to_switch(words: list[str]) -> list[Card]:
    """With no address, the cards that have an RDMA device to give."""
    switch.refuse_vendor_stack()
    chosen = [card for card in cards.choose_devices(words) if words or card.auxiliary()]
    if not chosen:
        raise Failure("mlx5_core has no card with RDMA enabled")
    return chosen


def do_try(arguments: argparse.Namespace) -> Exit:
    chosen = to_switch(arguments.cards)
    with switch.moved(chosen, OURS, arguments.timeout, f"{STOP_THEM}."):
        pass
    show(chosen)
    return Exit.OK


def do_enable(arguments: argparse.Namespace) -> Exit:
    chosen, before = to_switch(arguments.cards), boot.enabled()
    if not host.is_installed(OURS):
        raise Failure(f"{OURS} is not installed for this kernel; see make install")
    is_all = not arguments.cards or before == []
    addresses = set() if is_all else {*(before or ()), *(a for c in chosen for a in c.addresses)}
    now = [] if arguments.next_boot else chosen
    with switch.moved(now, OURS, arguments.timeout, f"{STOP_THEM}, or use --next-boot."):
        boot.store(boot.text_for(addresses))
    show(chosen)
    return Exit.OK


def do_disable(arguments: argparse.Namespace) -> Exit:
    now = [card for card in cards.present() if card.driver == OURS and not arguments.next_boot]
    # The way back waits for no port, since nothing would be gained by undoing it.
    with switch.moved(now, STOCK, None, f"{STOP_THEM}, or use --next-boot."):
        boot.store(None)
    switch.unload_if_idle()
    show(cards.present())
    return Exit.OK


def do_selftest(arguments: argparse.Namespace) -> Exit:
    chosen = selftest.testable(cards.choose_devices(arguments.cards), bool(arguments.cards))
    path = arguments.report
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise Failure(f"cannot write the report to {path}; see --report", Exit.USAGE)
    outcome = selftest.run(chosen, arguments.json)
    text = json.dumps(outcome, indent=2)
    path.write_text(text + "\n")
    summary = "{passed} passed, {failed} failed, {skipped} skipped".format(**outcome)
    print(text if arguments.json else f"{summary}; the report is {path}")
    return Exit.FAILED if outcome["failed"] else Exit.OK


def seconds(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 3600:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 1 to 3600")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlx5-rdma",
        description=f"Switch ConnectX cards between {STOCK} and {OURS}, and explain their errors.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], Exit], text: str
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text)
        own.set_defaults(action=action)
        return own

    showing = command("status", do_status, "say which driver has each card, and why")
    trying = command("try", do_try, f"give cards to {OURS} now, until the next boot")
    enabling = command("enable", do_enable, f"give cards to {OURS} now, and at every boot")
    disabling = command("disable", do_disable, f"give all cards to {STOCK}, now and at every boot")
    testing = command("selftest", do_selftest, "run verified loopback traffic, and write a report")
    diagnose.add_commands(command)

    for own in (showing, trying, enabling, testing):
        own.add_argument("cards", nargs="*", metavar="PCI", help="such as 3b:00.0; default: all")
    for own in (showing, testing):
        own.add_argument("--json", action="store_true", help="print JSON")
    for own in (trying, enabling):
        text = "how long an active port may take to be so again; default: %(default)s"
        own.add_argument("--timeout", type=seconds, default=30, metavar="SECONDS", help=text)
    for own in (enabling, disabling):
        own.add_argument("--next-boot", action="store_true", help="switch no card now")
    testing.add_argument(
        "--report",
        type=Path,
        default=Path("mlx5-rdma-selftest.json"),
        metavar="FILE",
        help="default: %(default)s",
    )
    return parser


def main() -> int:
    arguments = make_parser().parse_args()
    # These must unwind a switch, as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            if arguments.name not in ("status", *diagnose.NAMES):
                host.need_root(arguments.name)
                fcntl.flock(stack.enter_context(LOCK.open("w")), fcntl.LOCK_EX)
            result = int(arguments.action(arguments))
            sys.stdout.flush()
            return result
    except Failure as failure:
        say(str(failure))
        return failure.status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        say(f"{error.filename or arguments.name}: {error.strerror}")
        return Exit.FAILED
