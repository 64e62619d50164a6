# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The functions that mlx5_core has, and their RDMA devices."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import journal
from .host import Exit, Failure, read

CORE = Path("/sys/bus/pci/drivers/mlx5_core")
NETDEVS = Path("/sys/class/net")
ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[01][0-9a-f]\.[0-7])")
PORT = re.compile(r"[:/]1$")


@dataclass(frozen=True, order=True)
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
        slaves = [card for card in present() if card.master == master] if master else []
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


def full_address(text: str) -> str | None:
    match = ADDRESS.fullmatch(text.lower())
    return f"{match[1] or '0000'}:{match[2]}" if match else None


def present() -> list[Card]:
    return [Card(path.name) for path in sorted(CORE.glob("*:*"))]


def beneath(netdev: Path) -> set[Card]:
    """The card of a netdev, or those under a bond or a VLAN."""
    own = Card((netdev / "device").resolve().name)
    if ADDRESS.fullmatch(own.address) and own.path.exists():
        return {own}
    return {card for lower in netdev.glob("lower_*") for card in beneath(lower)}


def names() -> dict[str, set[Card]]:
    """Later kinds of name overrule earlier ones."""
    found = {netdev.name: beneath(netdev) for netdev in NETDEVS.glob("*")}
    hidden: dict[str, set[Card]] = {}
    for card in present():
        # This also shows a device that another namespace has for itself.
        for file in card.path.glob("infiniband_verbs/*/ibdev"):
            hidden.setdefault(read(file), set()).add(card)
    found.update({name: cards for name, cards in hidden.items() if len(cards) == 1})
    found.update({card.device.name: {card} for card in present() if card.device})
    # The same words must work again after a kill has left the card without its names.
    for card in present():
        found.update(dict.fromkeys(journal.read(card.address).get("names", ()), {card}))
    return {name: cards for name, cards in found.items() if cards}


def named(words: Sequence[str]) -> list[Card]:
    """An address need not be present. Lists such as NCCL_IB_HCA's mlx5_0:1,mlx5_1:1 work too."""
    parts = [part for word in words for part in word.replace(",", " ").split() or [word]]
    known = {} if all(map(full_address, parts)) else names()
    found: set[Card] = set()
    for part in parts:
        address = full_address(part)
        meant = {Card(address)} if address else known.get(part) or known.get(PORT.sub("", part))
        if not meant:
            hint = f", nor a card's RDMA device or netdev ({some(sorted(known))})"
            raise Failure(f"{part!r} is not a PCI address such as 0000:3b:00.0{hint}", Exit.USAGE)
        found |= meant
    return sorted(found)


def some(words: Sequence[str]) -> str:
    rest = f" and {len(words) - 8} more" if len(words) > 8 else ""
    return ", ".join(words[:8]) + rest or "none"


def choose(words: Sequence[str], may_lack: Callable[[Card], bool] | None = None) -> list[Card]:
    """With no word, every card."""
    cards, wanted = present(), named(words)
    for card in wanted:
        if card not in cards and not (may_lack and may_lack(card)):
            known = some([card.address for card in cards])
            raise Failure(f"mlx5_core has no card {card.address}; it has {known}", Exit.USAGE)
    return wanted or cards


def choose_devices(
    words: Sequence[str], may_lack: Callable[[Card], bool] | None = None
) -> list[Card]:
    """Like choose(), but a bond counts once."""
    return list(dict.fromkeys(card.serving for card in choose(words, may_lack)))


def main_gid(device: Path) -> int:
    """The last entry in use belongs to an address, and on RoCE is of version 2."""
    gids = (device / "ports/1/gids").iterdir()
    return max((int(gid.name) for gid in gids if read(gid)[20:].strip("0:")), default=0)
