# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The command line."""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from . import cards, changes, diagnose, host, selftest, status
from .host import CHECKOUT, OURS, STOCK, Exit, Failure, say
from .summary import Report

LOCK = Path("/run/mlx5-rdma.lock")
CHANGES = {"try": changes.try_cards, "enable": changes.enable, "disable": changes.disable}
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EXIT_CODES = """exit status:
  0  success
  1  a switch, a test or a check failed, a dump was cut, or the doctor found an error
  2  bad arguments, a file that cannot be read, or root is needed
  3  a card is in use, and nothing was changed
  4  the doctor has only warnings"""


def do_status(arguments: argparse.Namespace) -> Exit:
    facts = status.Facts()
    rows = status.rows(cards.choose(arguments.cards), facts)
    if arguments.json:
        print(json.dumps(rows, indent=2))
    else:
        if facts.loaded or facts.installed:
            print(status.versions(facts))
        print("\n".join(map(status.line, rows)) or "mlx5_core has no card")
    problems = status.problems(rows) if arguments.check else []
    for problem in problems:
        say(problem)
    return Exit.FAILED if problems else Exit.OK


def do_change(arguments: argparse.Namespace) -> Exit:
    request = changes.Request(
        words=arguments.cards,
        is_dry=arguments.dry_run,
        is_now=not arguments.next_boot,
        is_lasting=arguments.name != "try",
        seconds=arguments.timeout,
    )
    report, show = (
        Report(request.is_dry),
        Report.print_json if arguments.json else Report.print_text,
    )
    try:
        CHANGES[arguments.name](request, report)
    except (Failure, OSError, KeyboardInterrupt) as error:
        report.error = str(error) or "interrupted"
        raise
    finally:
        show(report)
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


def version() -> str:
    """Of the checkout, or else of the source that was last installed with the command."""
    installed = (CHECKOUT.parent / "src").glob("mlx5-rdma-*/dkms.conf")
    files = [CHECKOUT / "dkms.conf", *sorted(installed, key=os.path.getctime, reverse=True)]
    found = re.search(r'^PACKAGE_VERSION="(.*)"', "\n".join(map(host.read, files)), re.MULTILINE)
    return found[1] if found else "unknown"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlx5-rdma",
        description=f"Switch ConnectX cards between {STOCK} and {OURS}, and explain their errors.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version()}")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], Exit], text: str
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text)
        own.set_defaults(action=action)
        return own

    showing = command("status", do_status, "say which driver has each card, and why")
    trying = command("try", do_change, f"give cards to {OURS} now, until the next boot")
    enabling = command("enable", do_change, f"give cards to {OURS} now, and at every boot")
    disabling = command("disable", do_change, f"give cards to {STOCK}, now and at every boot")
    testing = command("selftest", do_selftest, "run verified loopback traffic, and write a report")
    diagnose.add_commands(command)

    for own in (showing, trying, enabling, disabling, testing):
        text = "such as 3b:00.0, mlx5_0 or eth0; default: all"
        own.add_argument("cards", nargs="*", metavar="CARD", help=text)
        own.add_argument("--json", action="store_true", help="print JSON")
    text = "fail if a card's driver or its version is not the enabled one"
    showing.add_argument("--check", action="store_true", help=text)
    for own in (trying, enabling, disabling):
        own.add_argument("--dry-run", action="store_true", help="only say what would change")
    trying.set_defaults(next_boot=False)
    disabling.set_defaults(timeout=None)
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


def interrupt(number: int, frame: object) -> None:
    """Unwind a switch. A second signal must not cut the way back short."""
    for each in SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> int:
    arguments = make_parser().parse_args()
    for number in SIGNALS:
        signal.signal(number, interrupt)
    if arguments.name in CHANGES:
        # An operator whose connection drops still wants the switch, and cannot run it again.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with ExitStack() as stack:
            if arguments.name not in ("status", *diagnose.NAMES):
                host.need_root(arguments.name)
                lock = stack.enter_context(LOCK.open("w"))
                os.set_inheritable(lock.fileno(), True)
                fcntl.flock(lock, fcntl.LOCK_EX)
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
