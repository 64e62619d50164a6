# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The functions that mlx5_core has, and their RDMA devices."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .host import Exit, Failure, read

CORE = Path("/sys/bus/pci/drivers/mlx5_core")
ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[01][0-9a-f]\.[0-7])")


@dataclass(frozen=True)
class Card:
    address: str

    @property
    def path(self) -> Path:
        return CORE / self.address

    def auxiliary(self, kind: str = "rdma") -> Path | None:
        """The device that mlx5_core offers to RDMA drivers."""
        return next(self.path.glob(f"mlx5_core.{kind}.*"), None)

    @property
    def master(self) -> Path | None:
        return next((link.resolve() for link in self.path.glob("net/*/master")), None)

    @property
    def bonded(self) -> list[Card]:
        """The functions of its hardware bond, of which the first has the RDMA device; or none."""
        master = self.master
        slaves = [card for card in present() if master and card.master == master]
        offered = [card for card in slaves if card.auxiliary()]
        if len(slaves) < 2 or len(offered) != 1:
            return []
        # A software bond over one card with RDMA and one without looks much the same.
        first, slots = offered[0], {card.address[:-1] for card in slaves}
        if len(slots) > 1 and not any(first.path.glob("infiniband/*bond*")):
            return []
        return [first, *(card for card in slaves if card != first)]

    @property
    def serving(self) -> Card:
        """The function whose RDMA device serves this one's port."""
        return next(iter(self.bonded), self)

    @property
    def addresses(self) -> list[str]:
        return [card.address for card in self.bonded or [self]]

    @property
    def driver(self) -> str | None:
        offered = (self.auxiliary(kind) for kind in ("rdma", "rdma-rep", "multiport"))
        modules = (device / "driver/module" for device in offered if device)
        return next((module.resolve().name for module in modules if module.exists()), None)

    @property
    def device(self) -> Path | None:
        return next(self.path.glob("infiniband/*"), None)

    def port(self, attribute: str) -> str:
        """Such as ACTIVE, of a file that holds "4: ACTIVE"."""
        device = self.device
        return read(device / "ports/1" / attribute).rpartition(": ")[2] if device else ""


def full_address(text: str) -> str:
    match = ADDRESS.fullmatch(text.strip().lower())
    if not match:
        raise Failure(f"{text!r} is not a PCI address such as 0000:3b:00.0", Exit.USAGE)
    return f"{match[1] or '0000'}:{match[2]}"


def present() -> list[Card]:
    return [Card(path.name) for path in sorted(CORE.glob("*:*"))]


def choose(words: Sequence[str]) -> list[Card]:
    """With no address, every card."""
    cards, wanted = present(), [Card(full_address(word)) for word in words]
    for card in wanted:
        if card not in cards:
            known = ", ".join(card.address for card in cards) or "none"
            raise Failure(f"mlx5_core has no card {card.address}; it has {known}", Exit.USAGE)
    return [card for card in cards if card in wanted or not wanted]


def choose_devices(words: Sequence[str]) -> list[Card]:
    """Like choose(), but a bond counts once."""
    return list(dict.fromkeys(card.serving for card in choose(words)))


def main_gid(device: Path) -> int:
    """The last entry in use belongs to an address, and on RoCE is of version 2."""
    gids = (device / "ports/1/gids").iterdir()
    return max((int(gid.name) for gid in gids if read(gid)[20:].strip("0:")), default=0)
