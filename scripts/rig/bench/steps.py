# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Barriers, locked instructions and cache lines, from single-stepped calls."""

from __future__ import annotations

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from .. import root
from .figures import Values

# In the order of tests/consumer/bench/steps.c.
REGISTERS = [f"r{n}" for n in ("ip", "ax", "bx", "cx", "dx", "si", "di", "bp", "sp", *range(8, 16))]
LINE_BYTES = 64
STACK_BYTES = 16384
# Each instruction is disassembled in a slot of its own, which NOPs fill up.
SLOT_BYTES = 32
OPERAND = re.compile(r"(%gs:)?(-?0x[0-9a-f]+)?\((?:%(\w+))?(?:,%(\w+),(\d))?\)")
NO_ACCESS = re.compile(r"((cs|data16) +)*(lea|nop|prefetch)")
ONLY_READS = re.compile(r"(cmp[bwlq]? |test|bt[lq]? |push|call|jmp)")


@dataclass(frozen=True)
class Step:
    function: str
    text: str
    length: int
    registers: dict[str, int]

    @property
    def is_barrier(self) -> bool:
        return self.text.endswith("fence")

    @property
    def is_locked(self) -> bool:
        """With one CPU, the kernel turns each lock prefix into ds."""
        return bool(re.match(r"lock |ds |xchg .*\(", self.text))

    def accesses(self) -> Iterator[tuple[int, bool]]:
        """Yield each line, and whether it is written. The CPU's own memory is left out."""
        at = {**self.registers, "rip": self.registers["rip"] + self.length}
        for match in () if NO_ACCESS.match(self.text) else OPERAND.finditer(self.text):
            per_cpu, offset, base, index, scale = match.groups()
            address = int(offset or "0", 16) + at.get(base, 0) + at.get(index, 0) * int(scale or 0)
            if not per_cpu and abs(address - at["rsp"]) > STACK_BYTES:
                writes = match.end() == len(self.text) and not ONLY_READS.match(self.text)
                yield address % 2**64 // LINE_BYTES, writes


def disassemble(codes: list[str]) -> dict[str, tuple[str, int]]:
    """Return the text and the length of the instruction that starts each hexadecimal string."""
    image = b"".join(bytes.fromhex(code).ljust(SLOT_BYTES, b"\x90") for code in codes)
    script = "cat >/tmp/code; objdump -D -b binary -m i386:x86-64 --insn-width=16 /tmp/code"
    command = root.command(["sh", "-c", script], {})
    listing = subprocess.run(command, input=image, capture_output=True, check=True).stdout.decode()
    found = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([^#\n]*)", listing, re.MULTILINE)
    return {
        codes[int(at, 16) // SLOT_BYTES]: (text.strip(), len(code.split()))
        for at, code, text in found
        if int(at, 16) % SLOT_BYTES == 0
    }


def parse(text: str) -> list[dict[str, list[Step]]]:
    """Return, for each link, the steps of each call's last run."""
    parts = [
        [line.split("\t")[1:] for line in part.splitlines() if line.startswith("step\t")]
        for part in text.split("\nlink\n")[1:]
    ]
    if not parts:
        return []
    known = disassemble(sorted({code for part in parts for _, _, code, _ in part}))
    links = []
    for part in parts:
        calls: dict[str, list[Step]] = {}
        previous = None
        for work, function, code, values in part:
            if work != previous:
                calls[work], previous = [], work
            registers = dict(zip(REGISTERS, (int(value, 16) for value in values.split())))
            calls[work].append(Step(function.split()[0], *known[code], registers))
        links.append(calls)
    return links


def count(calls: dict[str, list[Step]]) -> Values:
    values = {}
    for work, steps in calls.items():
        values["barriers", work] = sum(step.is_barrier for step in steps)
        values["locked", work] = sum(step.is_locked for step in steps)
        values["lines", work] = len({line for step in steps for line, _ in step.accesses()})
    return values


def written_memory(calls: dict[str, list[Step]]) -> dict[int, str]:
    """Name the instruction that writes each line. The store after a barrier is a doorbell."""
    written = {}
    for steps in calls.values():
        is_doorbell = False
        for step in steps:
            is_doorbell |= step.is_barrier
            for line in (line for line, writes in step.accesses() if writes):
                if not is_doorbell:
                    written[line] = f"{step.function}: {step.text}"
                is_doorbell = False
    return written


def shared_writes(links: list[dict[str, list[Step]]]) -> list[str]:
    one, other = (written_memory(calls) for calls in links)
    return [one[line] for line in one.keys() & other.keys()]


def profile(calls: dict[str, list[Step]]) -> dict[str, dict[str, int]]:
    return {
        work: dict(Counter(step.function for step in steps).most_common())
        for work, steps in calls.items()
    }
