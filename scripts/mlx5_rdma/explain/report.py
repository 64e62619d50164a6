# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Printing what a log holds."""

from __future__ import annotations

import json
import sys
from typing import BinaryIO, TextIO

from ..host import OURS, say
from . import causes, wording
from .findings import DUMP, Completion, Damage, Error, Finding, Refusal, is_flush
from .scan import scan

# Plain --json has the completions that are known in full, and these of their fields.
IN_FULL = (DUMP, OURS)
CQE_FIELDS = (
    *("status", "line", "syndrome", "vendor_syndrome", "qpn", "wqe_counter", "opcode"),
    *("hardware_syndrome", "owner", "cause", "check"),
)
ALL_FIELDS = (
    *("kind", *CQE_FIELDS, "source", "peer", "peer_qpn"),
    *("command", "command_status", "message", "is_first"),
)
# More kinds of error than this are printed in batches, which bounds memory.
MOST_SERIES = 500


def fields(found: Finding, names: tuple[str, ...], is_first: bool) -> dict[str, object]:
    known = {**vars(found), "kind": type(found).__name__.lower(), "is_first": is_first}
    if isinstance(found, Damage):
        known["cause"] = found.problem
    else:
        known["cause"], known["check"] = causes.of(found)
    if isinstance(found, Refusal):
        known["status"] = causes.command_status(found)
    return {name: known.get(name) for name in names}


class Array:
    def __init__(self) -> None:
        self.is_empty = True

    def add(self, item: object) -> None:
        print("[" if self.is_empty else ",\n ", json.dumps(item), sep="", end="")
        self.is_empty = False

    def close(self) -> None:
        print("[]" if self.is_empty else "]")


class Text:
    def __init__(self, file: TextIO, sums_up: bool) -> None:
        self.file, self.tally = file, wording.Tally()
        self.most_series = MOST_SERIES if sums_up else 0

    def add(self, found: Error) -> None:
        self.tally.add(found)
        if len(self.tally.series) > self.most_series:
            self.flush()

    def flush(self) -> None:
        for series in self.tally.series.values():
            print(series.describe(), file=self.file)
        self.tally.series.clear()


def write(source: BinaryIO, as_json: bool, shows_all: bool) -> bool:
    """Return whether nothing was damaged."""
    array, text = Array(), Text(sys.stderr if as_json else sys.stdout, not shows_all)
    errors, is_whole = 0, True
    first: Error | None = None
    for found in scan(source):
        if isinstance(found, Damage):
            say(f"line {found.line}: {found.problem}, so it is not decoded")
            is_whole = False
        else:
            errors += 1
            first = first or (None if is_flush(found) else found)
        if as_json and shows_all:
            array.add(fields(found, ALL_FIELDS, found is first))
        elif as_json and isinstance(found, Completion) and found.source in IN_FULL:
            array.add(fields(found, CQE_FIELDS, found is first))
        elif not isinstance(found, Damage):
            text.add(found)
    text.flush()
    if as_json:
        array.close()
    elif first and errors > 1:
        print(f"Start at line {first.line}, the first error that is not a flush.")
    elif errors and not first:
        print("There are only flushes: the cause lies earlier in the log, or in the peer's.")
    if is_whole and not errors:
        say("the log holds no error CQE and no firmware refusal or time-out")
    return is_whole
