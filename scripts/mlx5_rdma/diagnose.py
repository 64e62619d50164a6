# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The commands that find out what is wrong. They change nothing, so they take no lock."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from .doctor import examine
from .doctor import report as doctor_report
from .explain import report
from .host import Exit, Failure

NAMES = ("explain", "doctor")
DOCTOR_STATUSES = """exit status:
  0  no problem was found
  1  something does not work
  2  bad arguments
  4  there are only warnings"""


def do_explain(arguments: argparse.Namespace) -> Exit:
    with ExitStack() as stack:
        try:
            is_piped = arguments.file == "-"
            log = sys.stdin.buffer if is_piped else stack.enter_context(open(arguments.file, "rb"))
        except OSError as error:
            raise Failure(f"cannot read {arguments.file}: {error.strerror}", Exit.USAGE) from error
        return Exit.OK if report.write(log, arguments.json, arguments.all) else Exit.FAILED


def do_doctor(arguments: argparse.Namespace) -> int:
    options = examine.Options(arguments.seconds, arguments.since, arguments.tos, arguments.skip)
    result = examine.examine(arguments.cards, options)
    print(doctor_report.as_json(result) if arguments.json else doctor_report.as_text(result))
    return doctor_report.STATUSES[doctor_report.verdict(result)]


def within(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        with suppress(ValueError):
            if least <= int(text, 0) <= most:
                return int(text, 0)
        raise argparse.ArgumentTypeError(f"{text} is not a number from {least} to {most}")

    return number


def checks(text: str) -> list[str]:
    for name in text.split(","):
        if name not in examine.CHECKS:
            raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(examine.CHECKS)}")
    return text.split(",")


def add_doctor(doctor: argparse.ArgumentParser) -> None:
    doctor.epilog, doctor.formatter_class = DOCTOR_STATUSES, argparse.RawDescriptionHelpFormatter
    add = doctor.add_argument
    add("cards", nargs="*", metavar="CARD", help="default: all")
    add("--json", action="store_true", help="print JSON")
    text = "how long to watch counters and queues; default: %(default)s"
    add("--seconds", type=within(1, 3600), default=2, metavar="N", help=text)
    text = "how far back to read the kernel log; default: %(default)s"
    add("--since", type=within(1, 10**9), default=3600, metavar="SECONDS", help=text)
    text = "the ToS that programs set; default: the port's default_roce_tos"
    add("--tos", type=within(0, 255), metavar="N", help=text)
    text = f"leave out some of {', '.join(examine.CHECKS)}"
    add("--skip", type=checks, action="extend", default=[], metavar="CHECK,...", help=text)


def add_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    explaining = command("explain", do_explain, "decode the errors in a log")
    explaining.add_argument("--json", action="store_true", help="print JSON")
    text = "give every finding: with --json of every kind, and else with no repeats summed up"
    explaining.add_argument("--all", action="store_true", help=text)
    explaining.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: stdin")
    add_doctor(command("doctor", do_doctor, "say why RDMA on this host is broken or slow"))
