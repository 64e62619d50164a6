# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Finding the errors that programs have put in words, in lines that may be wrapped."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from . import statuses
from .findings import Completion, Damage, Error, Finding
from .forms import FORMS, LAST_RESORTS, Form

# What one message can take up, and what is read at a time.
MOST_LINES, MOST_CHARACTERS, PASSAGE_LINES = 10, 800, 64
# UCX begins each line of a message with its process, and a job's processes write at once.
PROCESS = re.compile(r"(\[[\w.-]+:\d+ ?:[\w: ]{1,20}\])")
OPCODES = {"responder": "recv", "receive": "recv", "receiving": "recv", "sending": "send"}
CAPITALS = re.compile(r"\b(?:qp|cq|srq|mr|lid)\b|(?<=\()-e\w+")


@dataclass(frozen=True)
class Echo:
    """It counts only if the report that it goes with is missing."""

    line: int
    found: Error


def number(text: str) -> int:
    return int(text, 16 if text.startswith("0x") else 10)


def capitalised(text: str) -> str:
    return CAPITALS.sub(lambda word: word[0].upper(), text).replace(" kib", " KiB")


NUMBERS = ("syndrome", "vendor_syndrome", "hardware_syndrome", "command_status")
# By a pattern's group: the field that it fills, and how.
VALUES: dict[str, tuple[str, Callable[[str], object]]] = {
    **{name: (name, number) for name in (*NUMBERS, "qpn", "peer_qpn", "wqe_counter")},
    "bare_vendor": ("vendor_syndrome", lambda text: int(text, 16)),
    "number": ("status", lambda text: statuses.BY_NUMBER.get(int(text))),
    "words": ("status", statuses.BY_WORDS.get),
    "opcode": ("opcode", lambda text: OPCODES.get(text, text).upper().replace(" ", "_")),
    "command": ("command", str.upper),
    "owner": ("owner", str),
    "peer": ("peer", lambda text: capitalised(text.replace("=", " "))),
    "message": ("message", capitalised),
}


def interpret(form: Form, line: int, beginning: re.Match[str], rest: str) -> Finding | None:
    """Some programs report a success in the same form, which gives None."""
    needed = [pattern.search(rest) for pattern in form.needs]
    if not all(needed):
        return Damage(line, f"this message of {form.source} is cut: it ends before its codes")
    values: dict[str, Any] = {}
    for match in filter(None, (beginning, *needed, *(extra.search(rest) for extra in form.extras))):
        for group, text in match.groupdict().items():
            if text:
                field, convert = VALUES[group]
                values[field] = convert(text)
    if form.kind is Completion:
        if "syndrome" in values:
            values["status"] = statuses.BY_SYNDROME.get(values["syndrome"], statuses.UNKNOWN)
        if not values["status"]:
            return None
    return form.kind(line, form.source, **values)


def of_same_process(before: str, rest: str) -> str:
    own = PROCESS.findall(before)[-1:]
    first, *parts = PROCESS.split(rest)
    kept = (text for process, text in zip(parts[::2], parts[1::2]) if [process] == own)
    return "".join((first, *kept)) if own else rest


class Passage:
    """Lines as one text."""

    def __init__(self, lines: Sequence[tuple[int, str]]) -> None:
        parts = [" ".join(text.split()) + " " for _, text in lines]
        self.numbers = [number for number, _ in lines]
        self.ends = list(accumulate(map(len, parts)))
        self.text = "".join(parts)

    def index_at(self, offset: int) -> int:
        return bisect_right(self.ends, offset)

    def beginnings(self, forms: Sequence[Form]) -> list[tuple[re.Match[str], Form]]:
        likely = (form for form in forms if form.cue in self.text)
        found = [(match, form) for form in likely for match in form.beginning.finditer(self.text)]
        return sorted(found, key=lambda pair: pair[0].start())

    def findings(self) -> Iterator[Finding | Echo]:
        begun = self.beginnings(FORMS)
        claimed: set[int] = set()
        followers = [*(match.start() for match, _ in begun[1:]), len(self.text)]
        for (match, form), follower in zip(begun, followers):
            start, first = match.start(), self.index_at(match.start())
            last_line_end = self.ends[min(first + MOST_LINES, len(self.ends)) - 1]
            end = min(follower, last_line_end, start + MOST_CHARACTERS)
            before = self.text[max(0, start - MOST_CHARACTERS) : start]
            rest = of_same_process(before, self.text[match.end() : end])
            reach = (need.search(rest) for need in form.needs)
            stop = match.end() + max((need.end() for need in reach if need), default=0)
            claimed.update(range(first, self.index_at(stop - 1) + 1))
            found = interpret(form, self.numbers[first], match, rest)
            if found and form.is_echo and not isinstance(found, Damage):
                yield Echo(found.line, found)
            elif found:
                yield found
        for match, form in self.beginnings(LAST_RESORTS):
            first = self.index_at(match.start())
            if first not in claimed and (found := interpret(form, self.numbers[first], match, "")):
                claimed.add(first)
                yield found


class Messages:
    """Passages overlap, so that each message is read once with all that surrounds it."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []
        self.done = 0

    def read_up_to(self, last: int) -> Iterator[Finding | Echo]:
        text = " ".join(text for _, text in self.lines)
        if any(form.cue in text for form in (*FORMS, *LAST_RESORTS)):
            found = Passage(self.lines).findings()
            yield from (each for each in found if self.done < each.line <= last)
        self.done = last

    def feed(self, number: int, line: str) -> Iterator[Finding | Echo]:
        self.lines.append((number, line))
        if len(self.lines) >= PASSAGE_LINES:
            yield from self.read_up_to(self.lines[-MOST_LINES][0])
            del self.lines[: -2 * MOST_LINES]

    def close(self) -> Iterator[Finding | Echo]:
        if self.lines:
            yield from self.read_up_to(self.lines[-1][0])
