# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A PCIe link that has come up narrower than the card's, or too slow for its port."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import host
from .port import Port
from .problem import Problem, Severity, command

WIDEST = 32


@dataclass(frozen=True)
class Link:
    # Billions of transfers a second, on each lane; zero if the kernel does not know.
    speed: float
    width: int

    def __str__(self) -> str:
        if not self.speed:
            return f"x{self.width}"
        return f"{self.speed:g} GT/s x{self.width} ({self.gigabits:.0f} Gb/s)"

    @property
    def gigabits(self) -> float:
        return self.speed * self.width * (8 / 10 if self.speed < 8 else 128 / 130)


def leading_number(path: Path) -> float:
    match = re.match(r"\d+(\.\d+)?", host.read(path))
    return float(match[0]) if match else 0


def link_of(function: Path, which: str) -> Link | None:
    """A virtual function has no link of its own, and gives no or impossible values."""
    speed, width = (leading_number(function / f"{which}_link_{n}") for n in ("speed", "width"))
    return Link(speed, int(width)) if 0 < width <= WIDEST else None


def check(port: Port) -> Iterator[Problem]:
    function = port.card.path.resolve()
    now, best = link_of(function, "current"), link_of(function, "max")
    if not now or not best:
        return
    rate = leading_number(port.path / "rate") if port.is_active else 0
    is_narrow = now.width < best.width
    # An older slot is no fault while it keeps up with the port.
    is_slow = 0 < now.speed < best.speed and now.gigabits < rate
    if not is_narrow and not is_slow:
        return
    slot = link_of(function.parent, "max")
    is_slot_short = slot and (slot.width < best.width if is_narrow else 0 < slot.speed < best.speed)
    yield Problem(
        Severity.WARNING,
        f"the PCIe link is {'narrower' if is_narrow else 'slower'} than the card's",
        [
            f"it runs at {now}, and the card can do {best}",
            *([f"the slot can do {slot}"] if slot else []),
            *([f"the port runs at {rate:g} Gb/s"] if rate else []),
        ],
        "Move the card to a better slot."
        if is_slot_short
        else "Reseat the card and its riser, and check the slot's lanes and speed in the BIOS.",
        command("lspci -vv -s {} | grep Lnk", port.card.address),
    )
