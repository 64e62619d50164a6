# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The errors that a driver has put in words, in lines that may be wrapped."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from .findings import Completion, Damage, Finding, Refusal

MOST_LINES = 4
HEX = r"0x([0-9a-f]{1,8})"
FAILED_REQUEST = r"qp (\d{1,8}) of (\S+): (\w+) failed:"
FAILED_COMMAND = r"(?:\b(\w+) ?\(0x[0-9a-f]+\) op_mod ?\(0x[0-9a-f]+\)|\bcommand) failed, status"
COMPLETION = re.compile(
    rf"{FAILED_REQUEST} [a-z ]+ \(wqe (\d{{1,5}}), syndrome {HEX}, vendor syndrome {HEX}\)"
)
COMMAND = re.compile(rf"{FAILED_COMMAND} [a-z ()]+?\({HEX}\), syndrome (?:\({HEX}\)|{HEX}\b)")
VERB = re.compile(
    r"((?:\w+(?: or \w+| on qp \d+)?): firmware (?:refused|kept) [^()]{1,80}\(-\w+\))"
)
BEGINNING = re.compile(f"{FAILED_REQUEST}|{FAILED_COMMAND}")


def interpret(line: int, match: re.Match[str]) -> Finding:
    if match.re is COMPLETION:
        qpn, owner, opcode, counter, syndrome, vendor = match.groups()
        numbers = int(syndrome, 16), int(vendor, 16), int(qpn), int(counter)
        return Completion(line, *numbers, opcode.upper(), owner=owner)
    if match.re is VERB:
        return Refusal(line, match[1])
    name = (match[1] or "").upper() or "a command"
    return Refusal(line, name, int(match[2], 16), int(match[3] or match[4], 16))


class Messages:
    def __init__(self) -> None:
        self.lines: deque[tuple[int, str]] = deque()
        # The lines that may yet go on with a message that has begun.
        self.watched = 0

    def drop_oldest(self) -> Iterator[Finding]:
        number, text = self.lines.popleft()
        if "failed" in text and BEGINNING.search(" ".join(text.split())):
            yield Damage(number, "this message is cut: it ends before its syndromes")

    def close(self) -> Iterator[Finding]:
        while self.lines:
            yield from self.drop_oldest()

    def feed(self, number: int, line: str) -> Iterator[Finding]:
        self.lines.append((number, line))
        if len(self.lines) > MOST_LINES:
            yield from self.drop_oldest()
        self.watched = MOST_LINES if "failed" in line or "firmware" in line else self.watched - 1
        if self.watched <= 0:
            return
        parts = [" ".join(text.split()) + " " for _, text in self.lines]
        text = "".join(parts)
        found = (match for kind in (COMPLETION, COMMAND, VERB) for match in kind.finditer(text))
        end = 0
        for match in sorted(found, key=re.Match.start):
            while len("".join(parts[: len(parts) - len(self.lines) + 1])) <= match.start():
                yield from self.drop_oldest()
            yield interpret(self.lines[0][0], match)
            self.lines[0], end = (self.lines[0][0], ""), match.end()
        if end:
            self.lines = deque([(number, text[end:])])
