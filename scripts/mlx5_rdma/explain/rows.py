# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Finding the 16-byte rows of hex dumps, which a mail program may have wrapped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

ROW_BYTES, ROW_WORDS, CQE_WORDS = 16, 4, 16
LONGEST_RUN = 16 * CQE_WORDS
WORD = r"[0-9a-f]{8}(?![0-9a-z_:]|\.\d)"
BYTES = r"(?:[0-9a-f]{2}(?![0-9a-z_:]|[./-]\w)\s*)"
PIECE = re.compile(
    rf"(?<![0-9a-z_])(?:(?P<offset>0{{6}}[0-9a-f]0):(?:\s*$|\s+(?P<bytes>{BYTES}+))"
    rf"|(?P<whole>[0-9a-f]{{128}})(?![0-9a-z_])|(?P<words>{WORD}(?:\s+{WORD})*))"
)
MORE_BYTES = re.compile(f"{BYTES}+")


@dataclass(frozen=True)
class Row:
    line: int
    # Shorter or longer than 16 when the row is damaged.
    data: bytes
    # None in the format that has words and no offsets.
    offset: int | None = None
    is_prefixed: bool = False


class Rows:
    """A row goes on in the next line only when nothing but quoting comes between."""

    def __init__(self) -> None:
        # The words of each line of the current run.
        self.run: list[tuple[int, list[str]]] = []
        self.open_row: Row | None = None

    @property
    def is_idle(self) -> bool:
        return not self.run and not self.open_row

    def close(self) -> Iterator[Row]:
        run, self.run = self.run, []
        if self.open_row:
            yield self.open_row
            self.open_row = None
        if sum(len(words) for _, words in run) % ROW_WORDS:
            # Either a line beside the dump has such a word, or the dump is damaged.
            yield from (row for part in run for row in whole_rows([part]))
        else:
            yield from whole_rows(run)

    def add_words(self, number: int, words: list[str]) -> Iterator[Row]:
        count = sum(len(earlier) for _, earlier in self.run)
        has_counter = len(words) == ROW_WORDS + 1 and words[0].isdecimal() and int(words[0])
        if has_counter and not count % ROW_WORDS:
            words = words[1:]
        self.run.append((number, words))
        if not (count + len(words)) % CQE_WORDS or count > LONGEST_RUN:
            yield from self.close()

    def feed(self, number: int, line: str) -> Iterator[Row]:
        at, row = 0, self.open_row
        if row and (more := MORE_BYTES.match(line)):
            self.open_row = Row(row.line, row.data + unhex(more[0]), row.offset)
            at = more.end()
        for piece in PIECE.finditer(line, at):
            if piece.start() > 0 or not piece["words"] or self.open_row:
                yield from self.close()
            at = piece.end()
            if piece["offset"]:
                self.open_row = Row(number, unhex(piece["bytes"] or ""), int(piece["offset"], 16))
            else:
                words = re.findall(r"\w{8}", piece["words"] or piece["whole"])
                yield from self.add_words(number, words)
        if at < len(line) or (self.open_row and len(self.open_row.data) >= ROW_BYTES):
            yield from self.close()


def unhex(text: str) -> bytes:
    return bytes.fromhex("".join(text.split()))


def whole_rows(run: list[tuple[int, list[str]]]) -> Iterator[Row]:
    words = [(number, word) for number, part in run for word in part]
    if len(words) > ROW_WORDS and len(words) % ROW_WORDS:
        yield Row(words[0][0], b"")
        return
    for at in range(0, len(words) - ROW_WORDS + 1, ROW_WORDS):
        yield Row(words[at][0], unhex("".join(word for _, word in words[at : at + ROW_WORDS])))
