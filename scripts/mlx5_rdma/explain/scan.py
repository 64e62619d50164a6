# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""From a log to its findings, in the order of its lines and in bounded memory."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from . import text
from .dumps import HEADING, PREFIX, Dumps
from .findings import DUMP, Completion, Finding, Timeout
from .messages import Echo, Messages
from .rows import Rows

# Any other line can only end a row.
OF_INTEREST = re.compile(rf"[0-9a-f]{{8}}|error|wqe dump|{PREFIX}")
MOST_UNSORTED = 1024
# An echo lies this near to its report, in lines and in findings.
NEAR = 12


def as_they_end(source: BinaryIO) -> Iterator[Finding | Echo]:
    rows, dumps, messages = Rows(), Dumps(), Messages()
    for number, line in text.lines(source):
        if not rows.is_idle or OF_INTEREST.search(line):
            if PREFIX in line:
                dumps.prefixed = number
            at = 0
            for heading in [*HEADING.finditer(line), None]:
                for row in rows.feed(number, line[at : heading.end() if heading else None]):
                    yield from dumps.add(row)
                if heading:
                    yield from dumps.heading(number, heading)
                    at = heading.end()
        yield from messages.feed(number, line)
    for row in rows.close():
        yield from dumps.add(row)
    yield from dumps.close()
    yield from messages.close()


def by_line(findings: Iterable[Finding | Echo]) -> Iterator[Finding | Echo]:
    waiting: list[tuple[int, int, Finding | Echo]] = []
    for count, found in enumerate(findings):
        heapq.heappush(waiting, (found.line, count, found))
        if len(waiting) > MOST_UNSORTED:
            yield heapq.heappop(waiting)[2]
    yield from (found for _, _, found in sorted(waiting))


def repeats(echo: Finding | Echo, report: Finding | Echo) -> bool:
    said = echo.found if isinstance(echo, Echo) else None
    if isinstance(said, Completion) and isinstance(report, Completion):
        return report.source == DUMP and said.status == report.status
    if isinstance(said, Timeout) and isinstance(report, Timeout):
        return said.command == report.command
    return False


def without_echoes(findings: Iterable[Finding | Echo]) -> Iterator[Finding | Echo]:
    held: list[Finding | Echo] = []
    for found in findings:
        while held and (held[0].line < found.line - NEAR or len(held) > NEAR):
            yield held.pop(0)
        if not any(repeats(found, earlier) for earlier in held):
            held = [*(earlier for earlier in held if not repeats(earlier, found)), found]
    yield from held


def scan(source: BinaryIO) -> Iterator[Finding]:
    for found in without_echoes(by_line(as_they_end(source))):
        yield found.found if isinstance(found, Echo) else found
