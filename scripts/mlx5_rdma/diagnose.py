# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The commands that find out what is wrong. They change nothing, so they take no lock."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack

from .explain import report
from .host import Exit, Failure

NAMES = ("explain",)


def do_explain(arguments: argparse.Namespace) -> Exit:
    with ExitStack() as stack:
        try:
            is_piped = arguments.file == "-"
            log = sys.stdin.buffer if is_piped else stack.enter_context(open(arguments.file, "rb"))
        except OSError as error:
            raise Failure(f"cannot read {arguments.file}: {error.strerror}", Exit.USAGE) from error
        return Exit.OK if report.write(log, arguments.json, arguments.all) else Exit.FAILED


def add_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    explaining = command("explain", do_explain, "decode the errors in a log")
    explaining.add_argument("--json", action="store_true", help="print JSON")
    text = "give every finding: with --json of every kind, and else with no repeats summed up"
    explaining.add_argument("--all", action="store_true", help=text)
    explaining.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: stdin")
