# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Putting rows together into error CQEs. Dumps from several CPUs may be interleaved."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from .findings import Damage, Finding, decode, ends_error_cqe
from .rows import ROW_BYTES, Row

HEADING = re.compile(
    r"(?P<cqe>dump error cqe|got completion with error ?:|error cqe: at)"
    # These may also be whole messages, with no dump to follow.
    r"|(?P<perhaps>got completion with error$|(?<!requestor )(?<!responder )error cqe on)"
    r"|(?P<other>wqe dump|error [wsr]q: at)"
)
# mlx5_ib puts this before each row, which then needs no heading.
PREFIX = "cqe_dump"
LAST_OFFSET = 0x30
MOST_WAITING = 64
# Lines from an optional heading to its dump.
FARTHEST_DUMP = 10
# Without a heading, this tells a CQE's first three rows from other data.
LEAST_ZEROS = 24


class Dumps:
    def __init__(self) -> None:
        # The lines of headings, and the rows, that await the last row of their dump.
        self.headings: deque[int] = deque()
        self.rows: list[Row] = []
        # The lines of those headings that can do without a dump.
        self.optional: set[int] = set()
        # The last line that had the prefix.
        self.prefixed: int | None = None
        # The offset of the next row of a dump that is no CQE.
        self.skipping: int | None = None

    def close(self) -> Iterator[Finding]:
        """Report what has waited in vain."""
        begun = [row.line for row in self.rows if row.is_prefixed or not any(row.data)]
        owed = [line for line in self.headings if begun or line not in self.optional]
        for line in owed or (begun[:1] if len(self.rows) < 4 else ()):
            yield Damage(line, "this dump is cut or damaged: it has no whole last row")
        self.headings.clear()
        self.optional.clear()
        self.rows.clear()

    def heading(self, line: int, match: re.Match[str]) -> Iterator[Finding]:
        is_another_kind = match["other"] or (match["cqe"] and self.optional)
        if self.rows or is_another_kind or len(self.headings) >= MOST_WAITING:
            yield from self.close()
        self.skipping = 0 if match["other"] else None
        if not match["other"]:
            self.headings.append(line)
        if match["perhaps"]:
            self.optional.add(line)

    def take_earlier(self, last: Row) -> list[Row]:
        """Remove and return the rows that can be the first three of this one's dump."""
        taken = []
        for step in (1, 2, 3):
            offset = None if last.offset is None else last.offset - step * ROW_BYTES
            row = next((row for row in reversed(self.rows) if row.offset == offset), None)
            if row:
                self.rows.remove(row)
                taken.append(row)
        return taken

    def finish(self, last: Row) -> Iterator[Finding]:
        earlier = self.take_earlier(last)
        announced = self.headings.popleft() if self.headings else None
        self.optional &= set(self.headings)
        is_named = announced or last.is_prefixed
        line = announced or min(row.line for row in [last, *earlier])
        missing = 3 - sum(len(row.data) >= ROW_BYTES for row in earlier)
        zeros = sum(row.data.count(0) for row in earlier)
        if not is_named and zeros < LEAST_ZEROS * len(earlier) // 3:
            return
        if len(last.data) < ROW_BYTES:
            yield Damage(line, f"this dump is cut: its last row has {len(last.data)} bytes of 16")
        elif len(last.data) > ROW_BYTES:
            count = len(last.data)
            yield Damage(line, f"this dump is ambiguous: its last row has {count} bytes, not 16")
        elif not ends_error_cqe(last.data):
            if is_named:
                yield Damage(line, "this dump is damaged: its last row is no error CQE's")
        elif missing:
            yield Damage(line, f"this dump is cut: it has {4 - missing} whole rows of 4")
        else:
            yield decode(line, last.data)

    def add(self, row: Row) -> Iterator[Finding]:
        if self.skipping is not None and row.offset is not None and row.offset >= self.skipping:
            self.skipping = row.offset + ROW_BYTES
            return
        self.skipping = None
        if not self.rows:
            stale = {line for line in self.optional if line < row.line - FARTHEST_DUMP}
            self.headings = deque(line for line in self.headings if line not in stale)
            self.optional -= stale
        # Wrapping may have left the prefix on the line before.
        if self.prefixed and row.offset is not None and self.prefixed >= row.line - 1:
            row = replace(row, is_prefixed=True)
        if row.offset is None:
            is_last = bool(row.data) and ends_error_cqe(row.data)
        else:
            is_last = row.offset & LAST_OFFSET == LAST_OFFSET
        if is_last:
            yield from self.finish(row)
            return
        self.rows.append(row)
        if len(self.rows) > MOST_WAITING:
            yield from self.close()
